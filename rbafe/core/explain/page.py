"""Explanations as HTML, for a page or a notebook. Users' text is escaped, and paths lose their folders."""

import base64
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rbafe.core.explain.explanation import Explanation
from rbafe.core.explain.figures import LOWERS, RAISES, features_figure, gates_figure, signed, time_figure
from rbafe.core.report.page import as_svg, render
from rbafe.core.report.template import PAGE
from rbafe.core.utils.files import last_part

STRONGEST = 5

_PAGE = (
    PAGE.partition("<body>")[0]
    + """\
<body>
<h1>{{ title }}</h1>
<p>Parts of a recording were taken away, and the rest scored again. A part's effect is how far the answer fell
without it. Effects describe this model, not the speaker, and they need not add up to the answer.</p>
{% for part in parts %}
<section>{{ part | safe }}</section>
{% endfor %}
<footer>For research, not for diagnosis.</footer>
</body>
</html>
"""
)

_UNEXPLAINED = '<h2>{{ name }}</h2>\n<p class="lead">No prediction: {{ reason | private }}.</p>'

# The classes keep MathJax from reading a user's dollar signs as a formula.
_FRAGMENT = """\
{% macro figure(name, about) %}
<img alt="Figure: {{ about }}" style="max-width: 100%" src="data:image/svg+xml;base64,{{ images[name] }}">
{% endmacro %}
<div class="tex2jax_ignore mathjax_ignore">
<h2>{{ name or "The recording" }}</h2>
<p class="lead">{{ lead }} {{ it.class_meaning }}</p>
{% if it.note %}<p><strong>Note:</strong> {{ it.note }}.</p>{% endif %}
{% if it.synthetic %}<p>This model was trained on synthetic voices, so it says nothing about real people.</p>{% endif %}
<p>Effects are in {{ it.unit }}: <strong style="color: {{ raises }}">orange raised</strong> the answer, and
<strong style="color: {{ lowers }}">blue lowered</strong> it.</p>
{% if it.measures | length %}
<h3>Timing and pitch</h3>
<table>
<tr><th>Measure</th><th>This recording</th><th>Median in training</th><th>Nine in ten lay within</th><th></th></tr>
{% for row in it.measures.dropna().itertuples() %}
<tr><td>{{ row.measure }}</td><td>{{ "%.1f" % row.value }}</td><td>{{ "%.1f" % row.median }}</td>
<td>{{ "%.1f to %.1f" % (row.low, row.high) }}</td>
<td><strong>{{ "lower" if row.value < row.low - 0.05 else "higher" if row.value > row.high + 0.05 }}</strong></td></tr>
{% endfor %}
</table>
{% endif %}
{% if "time" in images %}
<h3>When</h3>
<p>The strongest segments: {{ segments | join(", ") }}. The sound's level is in grey.
{% if it.time.estimated.any() %}
The recording is long, so each segment was scored alone, and its effect is estimated from how it differs from the rest.
{% endif %}</p>
{{ figure("time", "the effect of each stretch") }}
{% endif %}
{% if "features" in images %}
<h3>Which features</h3>
<p>Each was set to its mean in training, in the network's input and in the statistics of the linear probe.</p>
{{ figure("features", "the effect of each feature") }}
{% endif %}
{% if words %}
<h3>Which words</h3>
<p>The strongest: {% for text, effect in strongest_words %}“<bdi>{{ text | truncate(60) }}</bdi>”
({{ effect }}){{ "." if loop.last else ", " }}{% endfor %} Words that share a mark were taken away together.
{% if it.words.estimated.any() %}
The transcript is long, so effects are estimated within passages.
{% endif %}</p>
<p dir="auto" style="line-height: 1.9">
{% for text, effect, colour in words %}
<span title="{{ effect }}" style="background: {{ colour }}; padding: .1em .15em; border-radius: .2em">{{ text }}</span>
{% endfor %}
</p>
{% endif %}
{% if "gates" in images %}
<details><summary>The gates' spikes</summary>
<p>Above, the proportion of the Bi-LSTM's gates that are open. Below, each forward neuron, dark while it fires,
around the strongest segment. They show the first network at work, and are no measure of effect.</p>
{{ figure("gates", "the spikes of the gates") }}
</details>
{% endif %}
</div>
"""


def page(parts: Sequence[str]) -> str:
    """`parts` come from `fragment` and `unexplained`, which have escaped them."""
    return render(_PAGE, title="What moved the prediction", parts=parts)


def unexplained(name: str, reason: str) -> str:
    return render(_UNEXPLAINED, name=last_part(name), reason=reason)


def fragment(it: Explanation) -> str:
    drawings = {"time": time_figure, "features": features_figure, "gates": gates_figure}
    images = {
        name: base64.b64encode(as_svg(draw(it)).encode()).decode()
        for name, draw in drawings.items()
        if len(getattr(it, name))
    }
    if isinstance(it.prediction, str):
        lead = (
            f'Prediction: "{it.prediction}". The probability of {it.unit.partition(" of ")[2]} is {it.probability:.3f}.'
        )
    else:
        lead = f"Prediction: {it.prediction:.2f}."
    return render(
        _FRAGMENT,
        it=it,
        name=last_part(it.path),
        lead=lead,
        images=images,
        raises=RAISES,
        lowers=LOWERS,
        segments=[f"{row['start']:.1f}–{row['end']:.1f} s ({signed(row['effect'])})" for row in _strongest(it.time)],
        strongest_words=[(row["text"], signed(row["effect"])) for row in _strongest(it.words)],
        words=_marked(it.words),
    )


def _strongest(table: pd.DataFrame) -> list[dict]:
    return table.sort_values("effect", key=abs, ascending=False)[:STRONGEST].to_dict("records")


def _marked(words: pd.DataFrame) -> list[tuple[str, str, str]]:
    """The colour shows the effect per word, so that a long phrase does not drown a single one."""
    per_word = np.array([effect / len(text.split()) for text, effect in zip(words.text, words.effect, strict=True)])
    opacity = 150 * np.abs(per_word) / np.abs(per_word).max(initial=1e-12)
    return [
        (text, signed(effect), f"{RAISES if effect > 0 else LOWERS}{round(alpha):02x}")
        for text, effect, alpha in zip(words.text, words.effect, opacity, strict=True)
    ]
