"""The paper's Fig. 6, thresholds through training, and Fig. 5, gates on clean and noisy input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rbafe.core.report.figures import new_axes
from rbafe.core.report.page import Section
from rbafe.core.workflows.studies.study import ArmResult

STEPS, UNITS = 64, 32
NOISE = 0.5  # standard deviation; the clean currents swing between -2 and 2


def threshold_sections(outcomes: Sequence[ArmResult]) -> list[Section]:
    return [_through_training(outcomes), _heat_maps(outcomes[0])]


def _through_training(outcomes: Sequence[ArmResult]) -> Section:
    figure, axes = new_axes("Epoch", "Mean threshold", size=(6, 3.8))
    lines = []
    for outcome in outcomes:
        start, folds = outcome.job.settings.threshold, outcome.record["folds"]  # type: ignore[attr-defined]
        courses = pd.DataFrame([[start, *(epoch["threshold"] for epoch in fold["history"])] for fold in folds])
        ends, common = courses.ffill(axis=1).iloc[:, -1], courses.dropna(axis=1)
        axes.plot(common.mean(), label=outcome.arm.name)
        axes.fill_between(common.columns, common.min(), common.max(), alpha=0.15)
        firing = np.mean([list(fold["gate_firing"].values()) for fold in folds])
        lines.append(
            (outcome.arm.name, start, f"{ends.mean():.3f} ({ends.min():.3f} to {ends.max():.3f})", f"{firing:.2f}")
        )
    axes.legend(frameon=False, fontsize="small")
    table = pd.DataFrame(lines, columns=["Model", "Threshold at the start", "At the end (range)", "Firing rate"])
    text = "The mean over all neurons, up to the first epoch at which a network stopped. Bands span folds and seeds."
    return Section("Thresholds through training", text, table, figure)


def _heat_maps(outcome: ArmResult) -> Section:
    from rbafe.layers.neurons import NEURONS

    settings: Any = outcome.job.settings
    time, unit = np.meshgrid(np.arange(STEPS), np.arange(UNITS), indexing="ij")
    clean = (2 * np.sin(2 * np.pi * (time / 24 + unit / UNITS))).astype("float32")
    inputs = clean, clean + np.random.default_rng(0).normal(0, NOISE, clean.shape).astype("float32")

    def response(gate: str, currents: np.ndarray) -> np.ndarray:
        neuron = NEURONS[gate](**settings.neuron)
        state, outputs = (np.zeros(UNITS, "float32"),) * neuron.states, []
        for current in currents:
            output, state = neuron.step(current, state, settings.threshold)
            outputs.append(output)
        return np.array(outputs)

    maps = {
        "Input": inputs,
        **{name: [response(name.lower(), each) for each in inputs] for name in ("ARSLIF", "Sigmoid")},
    }
    figure = Figure((8, 4.2), layout="constrained")
    for column, (name, pair) in zip(figure.subplots(2, 3, sharex=True, sharey=True).T, maps.items(), strict=True):
        for axes, values, kind in zip(column, pair, ("clean", "noisy"), strict=True):
            image = axes.imshow(values.T, aspect="auto", vmin=np.min(pair), vmax=np.max(pair), interpolation="none")
            axes.set_title(f"{name}, {kind}", fontsize="medium")
        figure.colorbar(image, ax=column)
    figure.supxlabel("Step", fontsize="medium")
    figure.supylabel("Neuron", fontsize="medium")
    likeness = [(name, np.corrcoef(np.ravel(one), np.ravel(other))[0, 1]) for name, (one, other) in maps.items()]
    text = (
        "A synthetic travelling wave, clean and with Gaussian noise, fed straight to untrained gates as in Fig. 5. "
        "A correlation nearer 1 means that the noise changed less."
    )
    table = pd.DataFrame(likeness, columns=["Signal", "Correlation of clean with noisy"])
    return Section("Clean against noisy input", text, table, figure)
