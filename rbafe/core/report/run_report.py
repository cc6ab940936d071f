"""The report of a run, from its record and its predictions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from rbafe.core.data.task import Task
from rbafe.core.evaluation.baselines import CONSTANT
from rbafe.core.evaluation.formatting import SYNTHETIC, metrics_table, tested_summary
from rbafe.core.evaluation.intervals import EstimateCell
from rbafe.core.evaluation.metrics import BINS, LOWER_IS_BETTER, TITLES
from rbafe.core.evaluation.predictions import held_out_rows, per_session
from rbafe.core.evaluation.verdict import CHANCE, why_not_beaten
from rbafe.core.report import analyses, figures, submission
from rbafe.core.report.methods import methods_paragraph
from rbafe.core.report.page import Section, without_folders, write_page
from rbafe.core.runs.job import Job, run_name
from rbafe.core.utils.files import last_part

Record = dict[str, Any]

MOST_NOTES = 50
MEANINGS = {
    "auc": "AUC is how often a case is ranked above a non-case: 0.5 is chance, and 1 is perfect.",
    "uar": "UAR is the proportion of each class that is recognised, averaged over the classes.",
    "ece": f"ECE and ACE, both with {BINS} bins, say how far the probabilities are from the rates that they claim; "
    "0 is best, and small test sets inflate both. Raw is before any calibration.",
    "rmse": "RMSE and MAE are typical errors in the scale's own points, so lower is better.",
    "ccc": "CCC is agreement with the true score, from -1 (opposite) through 0 (none) to 1.",
    "spearman": "Spearman's rho is how well the order of the answers follows the true order, from -1 (reversed) "
    "through 0 (not at all) to 1.",
    "npv": "PPV and NPV are how often a positive and a negative answer is right, at this corpus's proportion of cases.",
    "calibration_slope": "A calibration slope of 1 and an intercept of 0 are ideal. A lower slope means that the "
    "answers are too extreme, and a positive intercept that they are too low.",
}

SESSIONS = {
    None: "A session is one visit of one speaker, with the answers for its recordings pooled.",
    "speaker": "Where the data name no session, all of a speaker's recordings are pooled as one.",
    "recording": "Where the data name no session, each recording counts as one, since some speakers' targets vary.",
}


def write_report(folder: Path, record: Record, rows: pd.DataFrame, job: Job) -> None:
    verdict, task = record["verdict"], job.audit.task
    sections = [
        Section("Verdict", SYNTHETIC * record["synthetic"], points=verdict["reasons"]),
        _data(record, job),
        _metrics(record),
        _baselines(record),
        *analyses.beyond_covariates(record),
        *analyses.modalities(record),
        *analyses.groups(record),
        *analyses.change(record, held_out_rows(rows)),
        *_answers(record, held_out_rows(rows)),
        *analyses.sources(record),
        *_training(record["folds"]),
        Section("Methods", methods_paragraph(record, job)),
        submission.participants(job),
        submission.flow(record, job),
        submission.checklist(record, job),
        *_appendix(record, held_out_rows(rows), job),
    ]
    title = f"{record['family']} on {run_name(job.settings)}{' (synthetic)' * record['synthetic']}: {task.target}"
    write_page(folder, title, verdict["headline"], sections)


def sections_with_figures(record: Record, rows: pd.DataFrame | None) -> Iterator[Section]:
    """The sections that may have a figure. They need no more than a run's folder holds."""
    if "controls" in record:
        yield _baselines(record)
    if rows is not None:
        yield from analyses.change(record, held_out_rows(rows))
        yield from _answers(record, held_out_rows(rows))
    yield from _training(record["folds"])


def predictors(record: Record) -> list[Record]:
    """The model, and then the baselines."""
    model = {**record["verdict"], "title": "the model", "results": record["results"]["session"]}
    return [model, *record["controls"].values()]


def _data(record: Record, job: Job) -> Section:
    task = job.audit.task
    frame = pd.DataFrame({"speaker": job.speakers, "target": job.audit.targets})
    frame["minutes"] = [info.seconds / 60 for info in job.audit.audio_info]
    parts = {f'Class "{name}"': frame[frame.target == index] for index, name in enumerate(task.classes)}
    parts |= {"No label": frame[frame.target.isna()], "All": frame}
    table = pd.DataFrame(
        [(name, part.speaker.nunique(), len(part), round(part.minutes.sum(), 1)) for name, part in parts.items()],
        columns=["Part", "Speakers", "Recordings", "Minutes"],
    )
    if not task.classes:
        about = (
            f", a {task.scale or 'numeric'} score that here runs from {frame.target.min():g} to {frame.target.max():g}"
        )
    else:
        about = f', and the positive class is "{task.classes[-1]}"' if len(task.classes) == 2 else ""
    notes = [*record["warnings"], *record["notes"]]
    more = [f"There are {len(notes) - MOST_NOTES} more notes in metrics.json."] * (len(notes) > MOST_NOTES)
    sentences = [f"The target is {task.target}{about}.", task.meaning(job.audit.cutoff)]
    text = " ".join(filter(None, [*sentences, f"The model was tested on {record['protocol']}."]))
    points = _with_bare_names(notes[:MOST_NOTES], [recording.name for recording, _ in job.audit.loaded])
    return Section("Data", text, table.loc[table.Recordings > 0, table.ne(0).any()], points=[*points, *more])


def _with_bare_names(notes: list[str], paths: list[str]) -> list[str]:
    """A folder is often named after the patient."""
    for path in sorted(set(paths), key=len, reverse=True):
        notes = [note.replace(path, last_part(path)) if path in note else note for note in notes]
    return [re.sub(r"(?:[^\s/\\(\"]+[/\\])+(?=[^\s/\\]+\.\w)", "", without_folders(note)) for note in notes]


def _metrics(record: Record) -> Section:
    meanings = " ".join(text for name, text in MEANINGS.items() if name in record["results"]["session"])
    session = SESSIONS[record["tested"].get("unnamed_sessions")]
    text = f"{tested_summary(record)} {session}\n\n{meanings}"
    if interval := record.get("interval"):
        text += (
            f"\n\nEach answer has a 90% interval. These held the truth for {interval['coverage']:.0%} of the test "
            f"speakers, and were {interval['width']:.1f} points wide on average."
        )
    return Section("Metrics", text, metrics_table(record))


def _baselines(record: Record) -> Section:
    verdict, baselines = record["verdict"], record["controls"]
    metric, names = verdict["metric"], list(baselines[CONSTANT]["results"])
    table = pd.DataFrame(
        {
            "Predictor": each["title"],
            **{TITLES[name]: EstimateCell(each["results"][name]) for name in names},
            "Beats chance": ("yes" if each["beats_chance"] else "no")
            + (f": {failed}" if (failed := why_not_beaten(each, metric)) else ""),
            "p": each["p_value"],
            f"Model's {TITLES[metric]} minus this": EstimateCell(gap, signed=True)
            if (gap := each.get("model_minus_control"))
            else "",
        }
        for each in predictors(record)
    )
    estimates = {each["title"]: each["results"][metric] for each in predictors(record)}
    chance = CHANCE.get(metric, baselines[CONSTANT]["results"][metric]["value"])
    axis = f"{TITLES[metric]} ({'lower' if metric in LOWER_IS_BETTER else 'higher'} is better)"
    text = (
        "Each baseline is a simple predictor that is given only what its name says, and is scored per session on the "
        "same speakers as the model. If one that hears neither voice nor words beats chance, the data hold a confound "
        "that the model may have taken. The dotted line is chance."
    )
    return Section("Baselines", text, table, figures.interval_figure(estimates, axis, chance), saved_as="controls")


def _answers(record: Record, rows: pd.DataFrame) -> Iterator[Section]:
    if rows.empty:
        return
    task, measured = Task.from_record(record["task"]), record["results"]["session"]
    sessions = per_session(rows, task, vote=record.get("pooling") == "vote")
    if not task.classes:
        figure = figures.scatter_figure(sessions, task, same_scale="rmse" in measured)
        text = "A dot for each session and seed."
        yield Section("Predicted against observed", text, figure=figure, saved_as="answers_against_the_truth")
        return
    text = "The nearer a curve comes to the top left corner, the better. The dotted line is chance."
    curves = {"per session": sessions, **({"per recording": rows} if len(rows) > len(sessions) else {})}
    yield Section("ROC", text, figure=figures.roc_figure(curves, task))
    if "uar" in measured:
        text = "Sessions by their observed and predicted class, averaged over seeds."
        yield Section("Confusion", text, figure=figures.confusion_figure(sessions, task))
        calibrated = abs(measured["ece"]["value"] - measured["ece_raw"]["value"]) > 1e-5
        text = (
            "When the model is this sure of a recording, how often is it right? Dots below the dotted line mean "
            "overconfidence, and larger dots hold more recordings."
        )
        figure = figures.calibration_figure(rows, task, calibrated=calibrated)
        yield Section("Calibration", text, figure=figure, saved_as="reliability")
        if len(task.classes) == 2:
            text = (
                "The net benefit of acting on every session whose probability reaches a threshold: true positives less "
                "false ones, weighed by the threshold's odds. The model is of use where it lies above both other lines."
            )
            yield Section("Decision curve", text, figure=figures.decision_figure(sessions, task))


def _training(folds: list[Record]) -> Iterator[Section]:
    if folds := [fold for fold in folds if fold["history"]]:
        text = "A pair of lines for each trained network. Dots mark the epoch kept."
        yield Section("Learning curves", text, figure=figures.learning_figure(folds))
    if firing := [fold["gate_firing"] for fold in folds if "gate_firing" in fold]:
        table = pd.DataFrame(firing).agg(["mean", "min", "max"]).T.reset_index()
        text = (
            "How far each of the LSTM's gates is open on validation speech, over the trained networks. For a spiking "
            "gate this is its firing rate. One that stays at 0 or 1 is doing nothing."
        )
        yield Section("Gate firing", text, table.set_axis(["Gate", "Mean", "Lowest", "Highest"], axis="columns"))


def _appendix(record: Record, rows: pd.DataFrame, job: Job) -> Iterator[Section]:
    settings = job.settings.shareable()
    table = pd.DataFrame([(key, "" if value is None else str(value)) for key, value in settings.items()])
    yield Section("Settings", table=table.set_axis(["Setting", "Value"], axis="columns"), folded=True)
    parts = [
        (fold["seed"], fold["fold"], part, ", ".join(speakers))
        for fold in record["folds"]
        if fold["seed"] == job.settings.seed
        for part, speakers in fold["speakers"].items()
    ] or [(job.settings.seed, "all", "test", ", ".join(rows.speaker.unique()))]
    yield Section("Speakers", table=pd.DataFrame(parts, columns=["Seed", "Fold", "Part", "Speakers"]), folded=True)
