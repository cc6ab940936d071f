"""Would more speakers help? The same study for both models."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rbafe.core.evaluation.intervals import EstimateCell, difference, format_estimate, significant_direction
from rbafe.core.evaluation.metrics import LOWER_IS_BETTER, TITLES, metric_names
from rbafe.core.report.figures import new_axes
from rbafe.core.report.page import Section
from rbafe.core.workflows.studies.report import unit_of
from rbafe.core.workflows.studies.study import Arm, ArmResult, Study

SHARES = (1.0, 0.75, 0.5, 0.25)
NEGLIGIBLE = 0.02  # of AUC, or as a proportion of RMSE


def learning_curve() -> Study:
    arms = [Arm(f"{share:.0%} of the speakers", {"train_share": share}) for share in SHARES]
    about = "The same recipe on fewer and fewer training speakers, tested on the same held-out ones."
    return Study("Learning curve", about, arms, (), sections=_sections, conclusion=_reading)


def _speakers(outcome: ArmResult) -> int:
    return round(np.mean([len(set(outcome.job.speakers[fold.known])) for fold in outcome.job.plan.folds]))


def _sections(outcomes: Sequence[ArmResult]) -> list[Section]:
    metric, counts = metric_names(outcomes[0].job.audit.task)[0], [_speakers(each) for each in outcomes[::-1]]
    estimates = [each.record["results"][unit_of(each.job)][metric] for each in outcomes[::-1]]
    table = pd.DataFrame({"Training speakers": counts, TITLES[metric]: list(map(EstimateCell, estimates))})
    return [
        Section(
            "Result by training speakers",
            table=table,
            figure=_figure(counts, pd.DataFrame(estimates, dtype=float), metric),
        )
    ]


def _figure(counts: list[int], estimates: pd.DataFrame, metric: str) -> Figure:
    figure, axes = new_axes("Training speakers", TITLES[metric])
    axes.fill_between(counts, estimates.low, estimates.high, alpha=0.15)
    axes.plot(counts, estimates.value, "o-")
    return figure


def _reading(outcomes: Sequence[ArmResult]) -> str:
    """From the last doubling of the speakers."""
    full, half, job = outcomes[0], outcomes[SHARES.index(0.5)], outcomes[0].job
    metric, unit = metric_names(job.audit.task)[0], unit_of(job)
    gap = difference(full.rows, half.rows, job.audit.task, [metric], per=unit, vote=job.settings.pooling == "vote")[
        metric
    ]
    change = f"changed {TITLES[metric]} by {format_estimate(gap, signed=True)}"
    fact = f"going from {_speakers(half)} to {_speakers(full)} {change}"
    if significant_direction(gap, metric) > 0:
        return f"More training speakers would probably help: {fact}."
    if gap["low"] is not None and gap["high"] is not None:
        most = (
            -gap["low"] / (full.record["results"][unit][metric]["value"] or 1)
            if metric in LOWER_IS_BETTER
            else gap["high"]
        )
        if most < NEGLIGIBLE:
            return f"More training speakers of this kind would probably add little: {fact}."
    return f"There is no telling whether more training speakers would help: {fact}."
