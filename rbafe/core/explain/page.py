"""Explanations as HTML, for a page or a notebook. Users' text is escaped, and paths lose their folders."""

import base64
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rbafe.core.explain.explanation import Explanation
from rbafe.core.report.figures import COLOURS, GUIDE, label, new_axes
from rbafe.core.report.page import as_svg, render
from rbafe.core.report.template import PAGE

LOWERS, RAISES = COLOURS[:2]
QUIETEST_DB = 50.0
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

_UNEXPLAINED = '<h2>{{ name | private }}</h2>\n<p class="lead">No prediction: {{ reason | private }}.</p>'

# The classes keep MathJax from reading a user's dollar signs as a formula.
_FRAGMENT = """\
{% macro figure(name, about) %}
<img alt="Figure: {{ about }}" style="max-width: 100%" src="data:image/svg+xml;base64,{{ images[name] }}">
{% endmacro %}
<div class="tex2jax_ignore mathjax_ignore">
<h2>{{ it.path | private or "The recording" }}</h2>
<p class="lead">{{ lead }}</p>
{% if it.note %}<p><strong>Note:</strong> {{ it.note }}.</p>{% endif %}
{% if it.synthetic %}<p>This model was trained on synthetic voices, so it says nothing about real people.</p>{% endif %}
<p>Effects are in {{ it.unit }}: <strong style="color: {{ raises }}">orange raised</strong> the answer, and
<strong style="color: {{ lowers }}">blue lowered</strong> it.</p>
{% if "time" in images %}
<h3>When</h3>
<p>The strongest stretches: {{ stretches | join(", ") }}. The sound's level is in grey.
{% if it.time.estimated.any() %}
The recording is long, so each stretch was scored alone, and its effect is estimated from how it differs from the rest.
{% endif %}</p>
{{ figure("time", "the effect of each stretch") }}
{% endif %}
{% if "features" in images %}
<h3>Which features</h3>
<p>Each was set to its mean in training, in the network's input and in the statistics of the linear path.</p>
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
<h3>The gates' spikes</h3>
<p>Above, the share of the Bi-LSTM's gates that are open. Below, each forward neuron, dark while it fires, around the
strongest stretch. They show the first network at work, and are no measure of effect.</p>
{{ figure("gates", "the spikes of the gates") }}
{% endif %}
</div>
"""


def page(parts: Sequence[str]) -> str:
    """`parts` come from `fragment` and `unexplained`, which have escaped them."""
    return render(_PAGE, title="What moved the prediction", parts=parts)


def unexplained(name: str, reason: str) -> str:
    return render(_UNEXPLAINED, name=name, reason=reason)


def fragment(it: Explanation) -> str:
    drawings = {"time": _time_figure, "features": _features_figure, "gates": _gates_figure}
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
        lead=lead,
        images=images,
        raises=RAISES,
        lowers=LOWERS,
        stretches=[f"{row['start']:.1f}–{row['end']:.1f} s ({_signed(row['effect'])})" for row in _strongest(it.time)],
        strongest_words=[(row["text"], _signed(row["effect"])) for row in _strongest(it.words)],
        words=_marked(it.words),
    )


def _strongest(table: pd.DataFrame) -> list[dict]:
    return table.sort_values("effect", key=abs, ascending=False)[:STRONGEST].to_dict("records")


def _signed(effect: float) -> str:
    return f"{effect:+z.2f}" if abs(effect) >= 0.1 else f"{effect:+z.2g}"


def _marked(words: pd.DataFrame) -> list[tuple[str, str, str]]:
    """The colour shows the effect per word, so that a long phrase does not drown a single one."""
    per_word = np.array([effect / len(text.split()) for text, effect in zip(words.text, words.effect, strict=True)])
    opacity = 150 * np.abs(per_word) / np.abs(per_word).max(initial=1e-12)
    return [
        (text, _signed(effect), f"{RAISES if effect > 0 else LOWERS}{round(alpha):02x}")
        for text, effect, alpha in zip(words.text, words.effect, opacity, strict=True)
    ]


def _extent(it: Explanation) -> tuple[float, float]:
    return min(it.level.time.min(), it.time.start.min()), max(it.level.time.max(), it.time.end.max())


def _time_figure(it: Explanation) -> Figure:
    figure, axes = new_axes("Seconds", "Effect", size=(9, 2.6))
    time, reach = it.time, 1.1 * max(it.time.effect.abs().max(), 1e-6)
    height = reach * np.maximum(1 + it.level.decibels / QUIETEST_DB, 0)
    axes.fill_between(it.level.time, -height, height, color="#e4e7eb", linewidth=0)
    colours = np.where(time.effect > 0, RAISES, LOWERS)
    axes.bar(time.start, time.effect, time.end - time.start, align="edge", color=colours, edgecolor="white")
    axes.axhline(0, **GUIDE)
    axes.set(xlim=_extent(it), ylim=(-reach, reach))
    return figure


def _features_figure(it: Explanation) -> Figure:
    effects = it.features.effect
    figure, axes = new_axes("Effect", size=(6, 0.9 + 0.26 * len(effects)))
    bars = axes.barh(it.features.feature.map(label), effects, color=np.where(effects > 0, RAISES, LOWERS))
    axes.bar_label(bars, list(map(_signed, effects)), padding=3, fontsize="small")
    axes.axvline(0, **GUIDE)
    axes.use_sticky_edges = False
    axes.margins(x=0.2)
    axes.invert_yaxis()
    return figure


def _gates_figure(it: Explanation) -> Figure:
    assert it.spikes is not None
    assert it.spike_times is not None
    names = list(it.gates.columns[1:])
    figure = Figure((9, 4.4), layout="constrained")
    panels = figure.subplot_mosaic([["share"] * len(names), names])
    panels["share"].set(xlabel="Seconds", ylabel="Share open", ylim=(-0.03, 1.03))
    panels["share"].set_xlim(_extent(it))
    panels["share"].spines[["top", "right"]].set_visible(False)
    for name, spikes, colour in zip(names, it.spikes, COLOURS[2:], strict=False):
        panels["share"].plot(it.gates.time, it.gates[name], color=colour, label=name, linewidth=1.2)
        extent = it.spike_times[0], it.spike_times[-1], 0, len(spikes)
        panels[name].imshow(spikes, "Greys", vmin=0, vmax=1, aspect="auto", interpolation="none", extent=extent)
        panels[name].set(xlabel="Seconds", ylabel="Neuron" * (name == names[0]), yticks=[])
        panels[name].set_title(f"{name} gate", fontsize="medium")
        panels[name].locator_params("x", nbins=4)
    panels["share"].legend(ncols=len(names), frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    return figure
