"""The report of a run, from its record and its predictions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from rbafe.core.config.settings import Settings
from rbafe.core.data.task import Task
from rbafe.core.evaluation.baselines import CONSTANT
from rbafe.core.evaluation.formatting import SYNTHETIC, metrics_table, tested_summary
from rbafe.core.evaluation.intervals import RESAMPLES, format_estimate
from rbafe.core.evaluation.metrics import BINS, LOWER_IS_BETTER, TITLES
from rbafe.core.evaluation.permutation import PERMUTATIONS
from rbafe.core.evaluation.predictions import held_out_rows, per_session
from rbafe.core.evaluation.verdict import CHANCE, SIGNIFICANCE, why_not_beaten
from rbafe.core.report import figures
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
        *_groups(record),
        *_answers(record, held_out_rows(rows)),
        *_training(record["folds"]),
        _methods(record, job),
        *_appendix(record, held_out_rows(rows), job),
    ]
    title = f"{record['family']} on {run_name(job.settings)}{' (synthetic)' * record['synthetic']}: {task.target}"
    write_page(folder, title, verdict["headline"], sections)


def sections_with_figures(record: Record, rows: pd.DataFrame | None) -> Iterator[Section]:
    """The sections that may have a figure. They need no more than a run's folder holds."""
    if "controls" in record:
        yield _baselines(record)
    if rows is not None:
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
        [(name, part.speaker.nunique(), len(part), f"{part.minutes.sum():.1f}") for name, part in parts.items()],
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
    return Section("Data", text, table[table.Recordings > 0], points=[*points, *more])


def _with_bare_names(notes: list[str], paths: list[str]) -> list[str]:
    """A folder is often named after the patient."""
    for path in sorted(set(paths), key=len, reverse=True):
        notes = [note.replace(path, last_part(path)) if path in note else note for note in notes]
    return [re.sub(r"(?:[^\s/\\(\"]+[/\\])+(?=[^\s/\\]+\.\w)", "", without_folders(note)) for note in notes]


def _metrics(record: Record) -> Section:
    meanings = " ".join(text for name, text in MEANINGS.items() if name in record["results"]["session"])
    session = SESSIONS[record["tested"].get("unnamed_sessions")]
    return Section("Metrics", f"{tested_summary(record)} {session}\n\n{meanings}", metrics_table(record))


def _baselines(record: Record) -> Section:
    verdict, baselines = record["verdict"], record["controls"]
    metric, names = verdict["metric"], list(baselines[CONSTANT]["results"])
    table = pd.DataFrame(
        {
            "Predictor": each["title"],
            **{TITLES[name]: format_estimate(each["results"][name]) for name in names},
            "Beats chance": ("yes" if each["beats_chance"] else "no")
            + ("" if each["p_value"] is None else f", p = {each['p_value']:.2g}")
            + (f", but {failed}" if (failed := why_not_beaten(each, metric)) else ""),
            f"Model's {TITLES[metric]} minus this": format_estimate(gap, signed=True)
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


def _groups(record: Record) -> Iterator[Section]:
    rows = [
        {
            "Group": name,
            "Speakers": group["speakers"],
            **{TITLES[k]: format_estimate(v) for k, v in group["results"].items()},
        }
        for name, group in record["groups"].items()
    ]
    if rows:
        text = "Per session. Small groups have wide intervals, so read a gap between two of them with care."
        yield Section("By sex and age", text, pd.DataFrame(rows))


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


def _training(folds: list[Record]) -> Iterator[Section]:
    if folds:
        text = "A pair of lines for each trained network. Dots mark the epoch kept."
        yield Section("Learning curves", text, figure=figures.learning_figure(folds))
    if firing := [fold["gate_firing"] for fold in folds if "gate_firing" in fold]:
        table = pd.DataFrame(firing).agg(["mean", "min", "max"]).T.reset_index()
        text = (
            "How far each of the LSTM's gates is open on validation speech, over the trained networks. For a spiking "
            "gate this is its firing rate. One that stays at 0 or 1 is doing nothing."
        )
        yield Section("Gate firing", text, table.set_axis(["Gate", "Mean", "Lowest", "Highest"], axis="columns"))


def _methods(record: Record, job: Job) -> Section:
    settings, folds = job.settings, record["folds"]
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    network = job.spec.describe(settings.without_folders())
    text = f"Audio was brought to {settings.sample_rate:,} Hz. The network was {network}. "
    if revisions := record.get("encoder_revisions"):
        text += f"The encoders were {', '.join(f'{name} at {commit}' for name, commit in revisions.items())}. "
    if settings.linear_share:
        text += f"A penalised linear model on whole-recording statistics gave {_linear_share(settings, folds)}. "
    if folds:
        stopping = "stopping early on validation speakers" if settings.patience else f"for {settings.epochs} epochs"
        text += (
            f"In all, {len(folds)} network{'s were' if len(folds) > 1 else ' was'} trained on {record['device']} in "
            f"{record['precision']}, from seed {settings.seed}, {stopping}, and tested on "
            f"{record['protocol']}. The baselines were fitted on the same folds. "
        )
        if settings.refit_epochs:
            text += f"Training ended with {settings.refit_epochs} more epochs, which included the validation speakers. "
        if settings.init:
            text += f"Training started from the run {Path(settings.init).name}. "
        if settings.copies:
            text += f"Each training recording was joined by {settings.copies} augmented copies. "
        if settings.ensemble > 1:
            text += f"Each answer is the mean of {settings.ensemble} networks'. "
        if job.audit.task.classes:
            calibrated = sum(fold["calibrated"] for fold in folds)
            why = "there were too few validation speakers" if settings.calibrate else "this recipe leaves them raw"
            text += (
                f"The probabilities of {calibrated} of them were calibrated on validation speakers. "
                if calibrated
                else f"Probabilities were not calibrated, as {why}. "
            )
    else:
        text += "The model was not changed. "
        if job.plan.folds:
            text += f"The baselines had the advantage of being fitted on this corpus, in {job.plan.protocol}. "
    text += (
        f"A session's answer is the {settings.pooling if job.audit.task.classes else 'mean'} of its recordings'. "
        f"Intervals are widened percentile intervals from {RESAMPLES:,} resamples of speakers, paired for differences. "
        f"To beat chance takes an interval clear of it and p ≤ {SIGNIFICANCE} in {PERMUTATIONS:,} permutations "
        f"by speaker. Software: {versions}."
    )
    return Section("Methods", text)


def _linear_share(settings: Settings, folds: list[Record]) -> str:
    if settings.linear_share != "auto":
        return f"{settings.linear_share:.0%} of each answer"
    shares = sorted(fold["linear_share"] for fold in folds if "linear_share" in fold)
    ends = " to ".join(dict.fromkeys(f"{share:.0%}" for share in shares[:1] + shares[-1:]))
    return f"{ends or 'part'} of each answer, a proportion that was set on validation speakers"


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
