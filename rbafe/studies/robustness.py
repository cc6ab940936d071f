"""The noise study's report, with the paper's Fig. 7."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rbafe.core.evaluation.intervals import Estimate, EstimateCell, difference, measure
from rbafe.core.evaluation.metrics import TITLES
from rbafe.core.evaluation.predictions import aggregate, with_predictions
from rbafe.core.report.figures import COLOURS as LINE_COLOURS
from rbafe.core.report.page import Section
from rbafe.core.signal.noise import COLOURS
from rbafe.core.workflows.studies.report import finding, unit_of
from rbafe.core.workflows.studies.study import ArmResult
from rbafe.studies.noise_evaluation import LEVELS, Condition


def robustness_sections(outcomes: Sequence[ArmResult]) -> list[Section]:
    job = outcomes[0].job
    task, metrics = job.audit.task, ("uar", "auc") if job.audit.task.classes else ("rmse", "mae")
    how: dict[str, Any] = {"per": unit_of(job), "vote": job.settings.pooling == "vote"}
    tables = {each.arm.name: _tables(each) for each in outcomes}
    estimates = {
        name: {condition: measure(rows, task, metrics, **how) for condition, rows in conditions.items()}
        for name, conditions in tables.items()
    }
    conditions = list(tables[outcomes[0].arm.name])
    groups = {"all three colours": [condition for condition in conditions if condition[0] in COLOURS]}
    groups |= {kind: [each for each in conditions if each[0] == kind] for kind, _ in conditions if kind not in COLOURS}

    lines, main = [], metrics[0]
    for group, members in groups.items():
        # Each condition is its own session, so that nothing is pooled across them; speakers are still resampled whole.
        joined = {
            name: pd.concat(table[each].assign(session=table[each].session + str(each)) for each in members)
            for name, table in tables.items()
        }
        reference = next(iter(joined.values()))
        for name, rows in joined.items():
            line = {
                "Condition": group,
                "Model": name,
                TITLES[main]: EstimateCell(measure(rows, task, [main], **how)[main]),
            }
            if rows is not reference:
                gap = difference(rows, reference, task, [main], **how)[main]
                line |= {"Minus ARSLIF": EstimateCell(gap, signed=True), "Finding": finding(gap, main)}
            lines.append(line)
    everything = [
        {"Model": name, "Condition": kind, "Level (dB)": "" if level is None else f"{level:+}"}
        | {TITLES[metric]: EstimateCell(estimate) for metric, estimate in found.items()}
        for name, by_condition in estimates.items()
        for (kind, level), found in by_condition.items()
    ]
    return [
        Section(
            "Is ARSLIF more robust to noise?",
            "Only where another gate's finding is “worse”. Each line joins all levels, and the paired 95% interval "
            "resamples speakers and seeds. The comparison on clean speech follows below: a gate that is behind there "
            "too is weaker, not less robust.",
            pd.DataFrame(lines).fillna(""),
        ),
        Section(
            "By colour and level",
            "The level is that of the noise over the active speech, within the recording's own band: at +20 dB the "
            "noise has a hundred times the power. Bands are 95% intervals.",
            figure=_figure_7(estimates, metrics),
        ),
        Section("Every condition", table=pd.DataFrame(everything), folded=True),
    ]


def _tables(outcome: ArmResult) -> dict[Condition, pd.DataFrame]:
    """The arm's own table of predictions, with each condition's answers in place of the clean ones."""
    task, labelled = outcome.job.audit.task, outcome.rows.dropna(subset="truth")
    parts: dict[Condition, list[pd.DataFrame]] = {}
    for fold in outcome.record["folds"]:
        clean = labelled[(labelled.seed == fold["seed"]) & (labelled.fold == fold["fold"])]
        for answers in fold["noise"]:
            rows = clean
            if task.classes:
                rows = with_predictions(
                    clean, task, np.array(answers["probabilities"]), prior=np.array(answers["prior"])
                )
            rows = rows.assign(prediction=np.array(answers["prediction"], float))
            parts.setdefault((answers["kind"], answers["level"]), []).append(rows)
    # An ensemble's members answer for the same recordings.
    return {condition: aggregate(pd.concat(tables), ["seed", "position"], task) for condition, tables in parts.items()}


def _figure_7(estimates: dict[str, dict[Condition, dict[str, Estimate]]], metrics: Sequence[str]) -> Figure:
    kinds = list(dict.fromkeys(kind for kind, level in next(iter(estimates.values())) if level is not None))
    figure = Figure((2.7 * len(kinds), 5.6), layout="constrained")
    for row, metric in zip(figure.subplots(2, len(kinds), sharex=True, sharey="row"), metrics, strict=True):
        row[0].set_ylabel(TITLES[metric])
        for axes, kind in zip(row, kinds, strict=True):
            axes.set(title=f"{kind} noise", xticks=LEVELS)
            for (name, found), colour in zip(estimates.items(), LINE_COLOURS, strict=False):
                line = pd.DataFrame([found[kind, level][metric] for level in LEVELS], dtype=float)
                axes.plot(LEVELS, line.value, "o-", color=colour, markersize=3, label=name)
                axes.fill_between(LEVELS, line.low, line.high, color=colour, alpha=0.08, linewidth=0)
    figure.supxlabel("Noise over speech (dB)", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(estimates), frameon=False)
    return figure
