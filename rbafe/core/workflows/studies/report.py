"""The report that compares a study's arms."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from tabulate import tabulate

from rbafe.core.evaluation.aso import aso
from rbafe.core.evaluation.formatting import SYNTHETIC, WIDTH, tested_summary
from rbafe.core.evaluation.intervals import (
    Estimate,
    EstimateCell,
    Unit,
    difference,
    measure,
    significant_direction,
)
from rbafe.core.evaluation.metrics import LOWER_IS_BETTER, TITLES, metric_names
from rbafe.core.evaluation.predictions import held_out_rows
from rbafe.core.report.figures import interval_figure, roc_figure
from rbafe.core.report.page import Section, as_text, write_page
from rbafe.core.runs.job import Job
from rbafe.core.workflows.studies.study import ArmResult, Study


def write_study_report(folder: Path, study: Study, outcomes: Sequence[ArmResult]) -> str:
    """Write the page, and return what the terminal shows of it."""
    job, record = outcomes[0].job, outcomes[0].record
    task, unit = job.audit.task, unit_of(job)
    main = metric_names(task)[0]
    comparisons = [comparison(outcomes, main)]
    if "ece_raw" in study.columns and task.classes:
        comparisons.append(comparison(outcomes, "ece_raw"))
    estimates = {each.arm.name: each.record["results"][unit][main] for each in outcomes}
    own = study.sections(outcomes)
    sections = [
        *own,
        *comparisons,
        *([_papers_table(study, outcomes)] if study.columns else []),
        Section(f"{TITLES[main]} with 95% intervals", figure=interval_figure(estimates, TITLES[main])),
    ]
    if task.classes:
        sections.append(
            Section("ROC", figure=roc_figure({each.arm.name: held_out_rows(each.rows) for each in outcomes}, task))
        )
    sections.append(_methods(outcomes))
    about = f"{study.about} Tested on {record['protocol']} of {record['corpus']}, per {unit}: {tested_summary(record)}"
    conclusion = study.conclusion(outcomes) or " ".join(_conclusion(section) for section in comparisons)
    if record["synthetic"]:
        conclusion += f" {SYNTHETIC}"
    write_page(folder, study.title, conclusion, [Section("The study", about), *sections])

    shown = {each.heading: each.table for each in (*own[:1], *comparisons) if each.table is not None}
    tables = [
        f"{heading}\n{tabulate(table.map(as_text), 'keys', showindex=False, disable_numparse=True)}"
        for heading, table in shown.items()
    ]
    return "\n\n".join([tested_summary(record), *tables, textwrap.fill(conclusion, WIDTH)])


def unit_of(job: Job) -> Unit:
    """As in the papers: recordings, or people where their scores are averaged."""
    return "session" if job.settings.speaker_mean else "recording"


def comparison(outcomes: Sequence[ArmResult], metric: str) -> Section:
    """Each arm against its reference: the paired interval, and the Almost Stochastic Order test over seeds."""
    job = outcomes[0].job
    task, unit, vote = job.audit.task, unit_of(job), job.settings.pooling == "vote"
    references = {each.arm.name: each.arm.against or outcomes[0].arm.name for each in outcomes}
    tests = sum(name != reference for name, reference in references.items())
    rows = {each.arm.name: each.rows for each in outcomes}
    sign = -1 if metric in LOWER_IS_BETTER else 1
    by_seed = {
        name: [
            measure(part, task, [metric], per=unit, vote=vote, resamples=0)[metric]["value"]
            for _, part in table.groupby("seed")
        ]
        for name, table in rows.items()
    }
    lines = []
    for outcome in outcomes:
        name, reference = outcome.arm.name, references[outcome.arm.name]
        line: dict[str, Any] = {"Model": name, TITLES[metric]: EstimateCell(outcome.record["results"][unit][metric])}
        if name != reference:
            gap = difference(rows[name], rows[reference], task, [metric], per=unit, vote=vote)[metric]
            line |= {
                "Against": reference,
                "Difference": EstimateCell(gap, signed=True),
                "Finding": finding(gap, metric),
            }
            scores = [[sign * value for value in by_seed[each] if value is not None] for each in (reference, name)]
            if min(map(len, scores)) > 1:
                line["ASO"] = aso(*scores, comparisons=tests)
        lines.append(line)
    text = (
        "The difference is the model minus the one it is set against, with a 95% interval that resamples speakers and "
        f"seeds. The intervals are not adjusted for there being {tests}.\n\nASO is ε_min of the Almost Stochastic "
        f"Order test that the model under Against is the better, with Bonferroni's adjustment for {tests} comparisons: "
        "under 0.5 suggests that it is. It needs two seeds or more. It sees only how seeds differ on these same "
        "speakers, and with few seeds it is often under 0.5 by chance, so the finding goes by the interval."
    )
    return Section(f"Comparison of {TITLES[metric]}", text, pd.DataFrame(lines, dtype=object).fillna(""))


def _conclusion(compared: Section) -> str:
    """The findings of a `comparison`."""
    table = pd.DataFrame(compared.table).reindex(columns=["Model", "Finding", "Against"])
    clear = table[table.Finding.isin(["better", "worse"])]
    found = "; ".join(f'"{row.Model}" is {row.Finding} than "{row.Against}"' for row in clear.itertuples())
    return f"{compared.heading} on clean speech: {found or 'no model can be told from the one it is set against'}."


def finding(gap: Estimate, metric: str) -> str:
    return ("cannot tell", "better", "worse")[significant_direction(gap, metric)]


def _papers_table(study: Study, outcomes: Sequence[ArmResult]) -> Section:
    unit = unit_of(outcomes[0].job)
    names = [name for name in study.columns if name in outcomes[0].record["results"][unit]]
    lines = [
        {"Model": each.arm.name, **{TITLES[name]: _WithSd(each.record["results"][unit][name]) for name in names}}
        for each in outcomes
    ]
    text = "Mean ± standard deviation over seeds. These are this study's own figures, not the paper's."
    return Section("In the paper's form", text, pd.DataFrame(lines))


class _WithSd(EstimateCell):
    def __str__(self) -> str:
        value, spread = self.estimate["value"], self.estimate["sd"]
        return "undefined" if value is None else f"{value:.3f}" + ("" if spread is None else f" ± {spread:.3f}")


def _methods(outcomes: Sequence[ArmResult]) -> Section:
    machines = dict.fromkeys(_machine(each.record) for each in outcomes)  # A cluster's may differ.
    varied = {key for each in outcomes for key in each.arm.changes}
    shared = {key: value for key, value in outcomes[0].job.settings.shareable().items() if key not in varied}
    text = (
        f"Every model had the same folds and seeds, and was trained {'; or '.join(machines)}. "
        f"A study fits no baselines; `train` does. Shared settings: {_listed(shared)}."
    )
    table = pd.DataFrame([{"Model": each.arm.name, "Settings": _listed(each.arm.changes)} for each in outcomes])
    return Section("Methods", text, table)


def _machine(record: Mapping[str, Any]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    return f"on {record['device']} in {record['precision']} with {versions}"


def _listed(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items() if value not in (None, (), []))
