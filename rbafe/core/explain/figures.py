"""The figures of an explanation."""

import numpy as np
from matplotlib.figure import Figure

from rbafe.core.explain.explanation import Explanation
from rbafe.core.report.figures import COLOURS, GUIDE, label, new_axes

LOWERS, RAISES = COLOURS[:2]
QUIETEST_DB = 50.0


def signed(effect: float) -> str:
    return f"{effect:+z.2f}" if abs(effect) >= 0.1 else f"{effect:+z.2g}"


def _extent(it: Explanation) -> tuple[float, float]:
    return min(it.level.time.min(), it.time.start.min()), max(it.level.time.max(), it.time.end.max())


def time_figure(it: Explanation) -> Figure:
    figure, axes = new_axes("Seconds", "Effect", size=(9, 2.6))
    time, reach = it.time, 1.1 * max(it.time.effect.abs().max(), 1e-6)
    height = reach * np.maximum(1 + it.level.decibels / QUIETEST_DB, 0)
    axes.fill_between(it.level.time, -height, height, color="#e4e7eb", linewidth=0)
    colours = np.where(time.effect > 0, RAISES, LOWERS)
    axes.bar(time.start, time.effect, time.end - time.start, align="edge", color=colours, edgecolor="white")
    axes.axhline(0, **GUIDE)
    axes.set(xlim=_extent(it), ylim=(-reach, reach))
    return figure


def features_figure(it: Explanation) -> Figure:
    effects = it.features.effect
    figure, axes = new_axes("Effect", size=(6, 0.9 + 0.26 * len(effects)))
    bars = axes.barh(it.features.feature.map(label), effects, color=np.where(effects > 0, RAISES, LOWERS))
    axes.bar_label(bars, list(map(signed, effects)), padding=3, fontsize="small")
    axes.axvline(0, **GUIDE)
    axes.use_sticky_edges = False
    axes.margins(x=0.2)
    axes.invert_yaxis()
    return figure


def gates_figure(it: Explanation) -> Figure:
    assert it.spikes is not None
    assert it.spike_times is not None
    names = list(it.gates.columns[1:])
    figure = Figure((9, 4.4), layout="constrained")
    panels = figure.subplot_mosaic([["share"] * len(names), names])
    panels["share"].set(xlabel="Seconds", ylabel="Proportion open", ylim=(-0.03, 1.03))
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
