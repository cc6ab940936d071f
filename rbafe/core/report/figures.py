"""The figures of a report. Those of predictions take rows as they are to be counted, such as one per session."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import confusion_matrix, roc_curve

from rbafe.core.data.task import Task
from rbafe.core.evaluation.intervals import Estimate
from rbafe.core.evaluation.metrics import confidence_bins
from rbafe.core.evaluation.predictions import per_class

# Okabe and Ito's colours, which stay distinct with colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
GUIDE: dict[str, Any] = {"color": "#999999", "linestyle": ":", "linewidth": 1}
LONGEST_LABEL = 40


class ShownFigure(Figure):
    """A notebook displays it even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def new_axes(x: str = "", y: str = "", *, size: tuple[float, float] = (4.8, 3.8)) -> tuple[Figure, Axes]:
    figure = ShownFigure(size, layout="tight")
    axes = figure.add_subplot(xlabel=label(x), ylabel=label(y))
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def label(text: str) -> str:
    """Users' text for a figure, where dollar signs would start a formula and an underscore hide a legend's entry."""
    text = "".join(filter(str.isprintable, text))
    text = text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 1]}…"
    return " " * text.startswith("_") + text.replace("$", r"\$")


def roc_figure(curves: Mapping[str, pd.DataFrame], task: Task) -> Figure:
    """A curve for each named table, averaged over seeds and, with more than two classes, over each against the rest."""
    figure, axes = new_axes("False positive rate (1 − specificity)", "True positive rate (sensitivity)")
    axes.plot([0, 1], [0, 1], **GUIDE)
    grid = np.linspace(0, 1, 501)
    for name, rows in curves.items():
        lines = [
            np.interp(grid, *roc_curve(member, per_class(part, "probabilities", task)[:, index])[:2])
            for _, part in rows.groupby("seed")
            for index in ([1] if len(task.classes) == 2 else range(len(task.classes)))
            if (member := part.truth == index).nunique() == 2
        ]
        if lines:
            axes.plot([0, *grid], [0, *np.mean(lines, axis=0)], label=label(name))
    if len(axes.lines) > 1:
        axes.legend(loc="lower right", frameon=False, fontsize="small")
    return figure


def confusion_figure(rows: pd.DataFrame, task: Task) -> Figure:
    """Counts are means over seeds."""
    indices, names = range(len(task.classes)), [label(name) for name in task.classes]
    counts = confusion_matrix(rows.truth.astype(int), rows.prediction.astype(int), labels=indices) / rows.seed.nunique()
    side = min(2.6 + 0.4 * len(names), 9)
    figure, axes = new_axes("Predicted", "Observed", size=(side + 0.6, side))
    axes.pcolormesh(indices, indices, counts, cmap="Blues", vmin=0)
    axes.set_xticks(indices, names, rotation=45 * (sum(map(len, names)) > 24))
    axes.set_yticks(indices, names)
    axes.invert_yaxis()
    for (truth, answer), count in np.ndenumerate(counts):
        colour = "white" if count > counts.max() / 2 else "black"
        axes.text(answer, truth, f"{round(count, 1):g}", ha="center", va="center", color=colour)
    return figure


def scatter_figure(rows: pd.DataFrame, task: Task, *, same_scale: bool) -> Figure:
    figure, axes = new_axes(f"Observed {task.scale or task.target}", "Predicted")
    if same_scale:
        ends = [rows.truth.min(), rows.truth.max()]
        axes.plot(ends, ends, **GUIDE)
    axes.plot(rows.truth, rows.prediction, "o", alpha=0.5, markersize=4, markeredgewidth=0)
    return figure


def calibration_figure(rows: pd.DataFrame, task: Task, *, calibrated: bool) -> Figure:
    """In the bins of ECE. A dot's area is its proportion of the rows."""
    figure, axes = new_axes("Confidence", "Proportion that is right")
    axes.plot([1 / task.outputs, 1], [1 / task.outputs, 1], **GUIDE)
    for name, title in [("raw", "raw"), ("probabilities", "calibrated")][: 1 + calibrated]:
        confidence, correct, bins = confidence_bins(rows, task, name)
        groups = pd.DataFrame({"confidence": confidence, "correct": correct}).groupby(bins)
        means = groups.mean()
        (line,) = axes.plot(means.confidence, means.correct, label=title, linewidth=1)
        axes.scatter(means.confidence, means.correct, 8 + 250 * groups.size() / len(rows), line.get_color())
    axes.set_ylim(-0.06, 1.06)
    axes.legend(loc="lower right", frameon=False)
    return figure


def net_benefit(probabilities: np.ndarray, truths: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    acted = probabilities >= thresholds[:, None]
    return (acted @ truths - acted @ (1 - truths) * thresholds / (1 - thresholds)) / len(truths)


def decision_figure(rows: pd.DataFrame, task: Task) -> Figure:
    figure, axes = new_axes("Threshold probability", "Net benefit")
    thresholds, truths = np.linspace(0.01, 0.95, 95), rows.truth.to_numpy()
    for name, probabilities in (
        ("the model", per_class(rows, "probabilities", task)[:, 1]),
        ("act on all", truths * 0 + 1),
    ):
        axes.plot(thresholds, net_benefit(probabilities, truths, thresholds), label=name)
    axes.axhline(0, label="act on none", **GUIDE)
    axes.set_ylim(-0.2 * truths.mean() - 0.01, 1.1 * truths.mean() + 0.01)
    axes.legend(frameon=False, fontsize="small")
    return figure


def change_figure(changes: pd.DataFrame, task: Task) -> Figure:
    figure, axes = new_axes(f"Change in {task.scale or task.target}", "Change in the answer")
    axes.axhline(0, **GUIDE)
    axes.axvline(0, **GUIDE)
    axes.plot(changes.truth, changes.answer, "o", alpha=0.5, markersize=4, markeredgewidth=0)
    return figure


def interval_figure(estimates: Mapping[str, Estimate], metric: str, guide: float | None = None) -> Figure:
    """A dot and its interval for each name, the first on top."""
    figure, axes = new_axes(metric, size=(6, 0.9 + 0.3 * len(estimates)))
    values = pd.DataFrame(list(estimates.values()), dtype=float)
    axes.hlines(values.index, values.low, values.high, color=COLOURS[0])
    axes.plot(values.value, values.index, "o")
    axes.set_yticks(values.index, map(label, estimates))
    axes.set_ylim(len(estimates) - 0.5, -0.5)
    if guide is not None:
        axes.axvline(guide, **GUIDE)
    return figure


def learning_figure(folds: Sequence[Mapping[str, Any]]) -> Figure:
    figure, axes = new_axes("Epoch", "Loss")
    for number, fold in enumerate(folds):
        for key, title, colour in (("loss", "training", COLOURS[0]), ("validation_loss", "validation", COLOURS[1])):
            losses = [epoch[key] for epoch in fold["history"]]
            style: dict[str, Any] = {"marker": "o", "markevery": [fold["best_epoch"] - 1], "markersize": 4}
            axes.plot(range(1, len(losses) + 1), losses, color=colour, alpha=0.7, label="_" * number + title, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False)
    return figure
