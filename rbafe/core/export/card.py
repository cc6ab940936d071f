"""The model card, in Markdown. It is made from rbafe.json alone, so it tells no more than that does."""

import re
from typing import Any

import jinja2

from rbafe.core.evaluation.formatting import SYNTHETIC, metrics_table, tested_summary

CARD = """\
# Model card: {{ family }}, predicting {{ target }}

**For research, not for diagnosis.**{{ " " + synthetic_notice if data.synthetic else "" }}

## Model

Network: {{ network }}.
{% if linear_share and linear_share != 1 %}
Beside it runs a linear probe, a penalised linear model on whole-recording statistics. It gives \
{{ "a proportion of each answer that was set on validation speakers" if linear_share == "auto" \
else "%.0f%% of each answer" | format(100 * linear_share) }}.
{% endif %}

{% if classes %}
It chooses among the classes {{ classes | join(", ") }}\
{{ ", of which the last is positive" if classes | length == 2 else "" }}.
{% if class_meaning %}
{{ class_meaning }}
{% endif %}
{% else %}
It gives a {{ scale or "numeric" }} score\
{{ " from %g to %g" | format(*score_range) if score_range else " within the range of its training scores" }}.
{% endif %}
{% if testing %}
This export holds {{ testing.model }}.
{% endif %}

## Data

It was trained on {{ "the corpus " + data.corpus if data.corpus else "its owner's own recordings" }}.
{% if testing %}
It learnt from {{ testing.speakers_heard }} training and validation speakers, counting any run that it started from.
{% endif %}
{% if data.participant_picked_out %}
Only the participant's turns or channel were used.
{% endif %}
{% if data.text_sources %}
The words came from {{ data.text_sources | join(" and ") }}.
{% endif %}

## Metrics and verdict

{% if testing %}
Tested on {{ testing.protocol }}: {{ who }}
Each speaker was scored by a network that had not been trained on them, unless stated.

{% for row in [table.columns, ["---"] * table.shape[1]] + table.to_numpy().tolist() %}
|{% for cell in row %} {{ cell }} |{% endfor +%}
{% endfor %}

Verdict: {{ testing.verdict.headline }}

{% for reason in testing.verdict.reasons %}
- {{ reason }}
{% endfor %}
{% else %}
None: the model came without its run's metrics.json, so nothing here shows that it beats chance.
{% endif %}

## Intended use

Research on groups of recordings that are like the training data in language, task, population and equipment. It is no
medical device, and must not be used to diagnose, screen or treat anyone, or to make any decision about a person.

## Limits

- The metrics hold for the training corpus alone. Test the model again on any other.
- A model can learn the microphone, the room, age, sex or accent in place of the condition.
{% if classes %}
- Probabilities reflect the proportion of each class in the training corpus, and seldom that in a population.
{% endif %}
{% if "waveform" in inputs %}
- It takes one mono recording at {{ sample_rate }} Hz, of {{ min_seconds | int }} s to {{ max_seconds // 3600 }} hours.
  It cannot tell when the rate is another, and it answers for noise and music too.
- It hears everyone in the recording, so give it the participant's speech{{ " and words" * ("text" in inputs) }} alone.
{% else %}
- It reads all of the text, so give it the participant's words alone, written down as in training.
{% endif %}
- Its weights derive from people's recordings. Share it only as their consent, and the licences of the corpus and of any
  pretrained encoder, allow.

## Use

It needs only TensorFlow, and was exported with version {{ versions.tensorflow }}.

```python
import tensorflow as tf

model = tf.saved_model.load("path/to/this/folder")
answer = model.signatures["serving_default"]({% for name in inputs %}{{ name }}=tf.constant(\
{{ "words" if name == "text" else "samples, tf.float32" }}){{ "" if loop.last else ", " }}{% endfor %})
```
"""


def model_card(description: dict[str, Any]) -> str:
    testing = description["testing"]
    shown = {"table": metrics_table(testing), "who": tested_summary(testing)} if testing else {}
    environment = jinja2.Environment(
        finalize=_as_text, trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(CARD).render(description, synthetic_notice=SYNTHETIC, **shown)


def _as_text(value: object) -> str:
    """Names come from users' tables, and must not become markup, links or new lines."""
    return re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.", r"\\\g<0>", re.sub(r"\s+", " ", str(value)))
