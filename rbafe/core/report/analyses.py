"""The sections of a report that appear only where the data call for them."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from rbafe.core.data.task import Task
from rbafe.core.evaluation.baselines import listed
from rbafe.core.evaluation.change import STEADY, changes, visit_table
from rbafe.core.evaluation.intervals import EstimateCell
from rbafe.core.evaluation.metrics import TITLES
from rbafe.core.report import figures
from rbafe.core.report.page import Section

Record = dict[str, Any]
FEW_SOURCES = 6


def beyond_covariates(record: Record) -> Iterator[Section]:
    if not (gain := record.get("incremental")):
        return
    known, title = listed(gain["covariates"]), TITLES[gain["metric"]]
    lines = [
        (f"{known.capitalize()} alone", title, EstimateCell(gain["covariates_alone"])),
        ("With the model", title, EstimateCell(gain["with_model"])),
        ("Gain", title, EstimateCell(gain, signed=True)),
    ]
    text = f"Both models were fitted on training speakers alone. The gain is positive if the model adds to {known}."
    if matched := record.get("matched"):
        lines.append(
            (
                f"The model among {matched['speakers']} matched speakers",
                TITLES[matched["metric"]],
                EstimateCell(matched),
            )
        )
        text += " Among matched speakers, those covariates no longer go with the target."
    table = pd.DataFrame(lines, columns=["Predictor", "Metric", "Result"])
    yield Section("Does speech add anything?", text, table, saved_as="incremental")


def sources(record: Record) -> Iterator[Section]:
    found = pd.DataFrame([each for fold in record["folds"] for each in fold.get("sources", ())])
    if found.empty:
        return
    means = (
        found.fillna({"task": ""}).astype({"alone": float}).groupby(["task", "source"], sort=False).mean().reset_index()
    )
    metric = "AUC" if record["task"]["classes"] else "RMSE"
    table = means.set_axis(["Task", "Source", "Weight", f"{metric} alone"], axis="columns")
    text = (
        "Each source's weight in the answer, and its result alone on held-out training speakers, averaged over the "
        "folds. Sources that say the same share their weight, so a low one does not mean that a source is useless."
    )
    table = table if table.Task.any() else table.drop(columns="Task")
    yield Section("Sources", text, table, folded=len(table) > FEW_SOURCES)


def modalities(record: Record) -> Iterator[Section]:
    if found := record.get("modalities"):
        title = TITLES[record["verdict"]["metric"]]
        lines = [
            {"Model": name, title: EstimateCell(each["result"])}
            | (
                {"Both minus this": EstimateCell(each["both_minus_this"], signed=True)}
                if "both_minus_this" in each
                else {}
            )
            for name, each in zip(("Voice alone", "Words alone", "Both"), found.values(), strict=True)
        ]
        text = "Each alone is the linear probe, fitted anew on the same folds. Per session, and paired by speaker."
        yield Section("Voice and words", text, pd.DataFrame(lines))


def groups(record: Record) -> Iterator[Section]:
    found = record["groups"]
    if not found:
        return
    metric = record["verdict"]["metric"]
    lines = [
        {"Group": name, "Speakers": group["speakers"]}
        | {
            TITLES[key]: EstimateCell(value)
            for key, value in group["results"].items()
            if key != "uar" or "recall" not in group["results"]
        }
        | (
            {f"{TITLES[metric]} minus the others'": EstimateCell(group["gap"][metric], signed=True)}
            if "gap" in group
            else {}
        )
        for name, group in found.items()
    ]
    text = "Per session. Small groups have wide intervals, and the gaps are not adjusted for there being several."
    heading = f"By {listed(list(dict.fromkeys(group['column'] for group in found.values())))}"
    yield Section(
        heading,
        text,
        pd.DataFrame(lines),
        saved_as="by_sex_and_age" if heading in ("By sex", "By age", "By sex and age") else "groups",
    )


def change(record: Record, rows: pd.DataFrame) -> Iterator[Section]:
    if not (found := record.get("change")):
        return
    task = Task.from_record(record["task"])
    titles = {
        "between": "Between people: correlation of their means",
        "within": "Within people: correlation around their means",
        "change": "Change against change: correlation from one visit to the next",
        "icc": f"Test-retest ICC, in {found.get('steady_people')} people whose target was steady",
    }
    table = pd.DataFrame(
        [(title, EstimateCell(found[key])) for key, title in titles.items() if key in found],
        columns=["Question", "Result"],
    )
    text = (
        f"{found['people']} people have several visits. A model can tell people apart and still miss how each changes."
    )
    if "icc" in found and not task.classes:
        text += f" Steady means moving by at most {STEADY:.0%} of the observed range."
    figure = (
        figures.change_figure(changes(visit_table(rows[rows.session != ""], task)), task) if "change" in found else None
    )
    yield Section("Change within a person", text, table, figure)
