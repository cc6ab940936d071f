"""Held-out predictions as one table, with a row per recording and seed.

Columns: `position` in the corpus, `path`, `speaker`, `session`, `fold`, `seed`, `heard` (the speaker was also trained
or validated on), `truth` and `prediction` (a class's index, or a score; no truth is NaN), and `own_truth`, which is
the truth before `speaker_mean`. For classes, also `probabilities_K`, `raw_K` and `prior_K`, as the Scorer gives them.
A score may have `low` and `high`, and a model of several speech tasks `task` and its `weight`.
"""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from rbafe.core.checks.audit import Audit
from rbafe.core.data.columns import speech_task
from rbafe.core.data.task import Task

INTERVAL = ("low", "high")
PER_CLASS = ("probabilities", "raw", "prior")


def prediction_rows(
    audit: Audit,
    targets: np.ndarray,
    positions: np.ndarray,
    answers: Mapping[str, np.ndarray],
    *,
    fold: str,
    seed: int,
    heard: Collection[str] = (),
    by_speaker: bool = False,
) -> pd.DataFrame:
    """Rows for the recordings at `positions`. With `by_speaker`, all of a speaker's recordings are one session."""
    recordings = [audit.corpus.recordings[position] for position in positions]
    rows = pd.DataFrame(
        {
            "position": positions,
            "path": [each.name for each in recordings],
            "speaker": [each.speaker for each in recordings],
            "session": ["" if by_speaker else each.session or "" for each in recordings],
            "fold": fold,
            "seed": seed,
            "heard": [each.speaker in heard for each in recordings],
            "truth": targets[positions],
            "own_truth": audit.targets[positions],
            "prediction": np.asarray(answers["prediction"], float),
        }
    )
    for name in PER_CLASS if audit.task.classes else ():
        rows[_names(name, audit.task)] = np.asarray(answers[name], float)
    rows = rows.assign(**{name: np.asarray(answers[name], float) for name in (*INTERVAL, "weight") if name in answers})
    return rows.assign(task=list(map(speech_task, recordings))) if "weight" in answers else rows


def per_class(rows: pd.DataFrame, name: str, task: Task) -> np.ndarray:
    """(rows, classes), for a name in PER_CLASS."""
    return rows[_names(name, task)].to_numpy()


def held_out_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that count: labelled, and of held-out speakers."""
    return rows[rows.truth.notna() & ~rows.heard]


def with_predictions(rows: pd.DataFrame, task: Task, answers: np.ndarray, **others: np.ndarray) -> pd.DataFrame:
    """The same rows with other scores, or (rows, classes) probabilities. `others` are `raw` and `prior`, if known."""
    rows = rows.drop(columns=list(INTERVAL), errors="ignore")
    rows = rows.assign(prediction=answers.argmax(axis=1).astype(float) if task.classes else answers)
    values = {"probabilities": answers, "raw": answers, "prior": np.full_like(answers, 1 / task.outputs), **others}
    for name in PER_CLASS if task.classes else ():
        rows[_names(name, task)] = values[name]
    return rows


def aggregate(rows: pd.DataFrame, keys: list[str], task: Task, *, vote: bool = False) -> pd.DataFrame:
    """One row for each value of `keys`, with the mean answer or, on a vote, the class that most rows have."""
    averaged = ["prediction", *(column for name in PER_CLASS for column in _names(name, task))]
    groups = rows.groupby(keys, sort=False, dropna=False)
    result, numbers = groups.first(), groups.ngroup().to_numpy()
    unweighted = [name for name in (*INTERVAL, "weight") if name in rows]
    result[unweighted] = groups[unweighted].mean()
    weights = np.ones(len(rows))
    if "weight" in rows:  # A task has its weight however many recordings it has.
        weights = (rows.weight / rows.groupby([numbers, rows.task]).weight.transform("size")).to_numpy()
    sums = rows[averaged].mul(weights, axis=0).groupby(numbers).sum(min_count=1).to_numpy()
    result[averaged] = sums / np.bincount(numbers, weights)[:, None]
    if task.classes:
        evidence = per_class(result, "probabilities", task) / per_class(result, "prior", task)
        support = evidence / evidence.sum(axis=1, keepdims=True)  # Under one vote, so it only breaks ties.
        if vote:
            votes = weights / pd.Series(weights).groupby(numbers).transform("min").to_numpy()
            np.add.at(support, (numbers, rows.prediction.to_numpy(int)), votes)
        result["prediction"] = support.argmax(axis=1).astype(float)
    return result.reset_index()


def per_session(rows: pd.DataFrame, task: Task, *, vote: bool) -> pd.DataFrame:
    return aggregate(with_sessions(rows), ["seed", "speaker", "session"], task, vote=vote)


def unnamed_sessions(rows: pd.DataFrame) -> str | None:
    """What stands in for a session that is not given: the "speaker" or, if anyone's truth varies, the "recording".

    Pooling the recordings that share a truth would tell the model which of them belong together.
    """
    unnamed = rows[rows.session == ""]
    if unnamed.empty:
        return None
    return "recording" if unnamed.groupby("speaker").truth.nunique().max() > 1 else "speaker"


def with_sessions(rows: pd.DataFrame) -> pd.DataFrame:
    if unnamed_sessions(rows) != "recording":
        return rows
    return rows.assign(session=rows.session.where(rows.session != "", "recording " + rows.position.astype(str)))


def for_export(rows: pd.DataFrame, task: Task, *, has_sound: bool = True) -> pd.DataFrame:
    """The columns of predictions.csv."""
    table = rows[["path", "speaker", "fold", "seed", "truth", "prediction"]].copy()
    if task.classes:
        for column in ("truth", "prediction"):
            table[column] = table[column].map(dict(enumerate(task.classes)))
        calibrated = not np.allclose(per_class(rows, "probabilities", task), per_class(rows, "raw", task), atol=1e-5)
        calibrated |= not np.allclose(per_class(rows, "prior", task), 1 / task.outputs, atol=1e-5)
        for name in PER_CLASS if calibrated else PER_CLASS[:1]:
            headings = exported_names(name, task)
            table[headings] = per_class(rows, name, task)[:, -len(headings) :]
    if rows.session.any():
        table["session"] = rows.session
    if rows.heard.any():
        table["heard"] = rows.heard
    if not rows.truth.equals(rows.own_truth):
        table["own_truth"] = rows.own_truth
    table = table.assign(**{name: rows[name] for name in (*INTERVAL, "task", "weight") if name in rows})
    return table if has_sound else table.rename(columns={"path": "transcript"})


def exported_names(name: str, task: Task) -> list[str]:
    """The columns of predictions.csv for a name in PER_CLASS. Of two classes, only the positive one has any."""
    heading = {"probabilities": "probability", "raw": "raw_probability", "prior": "prior"}[name]
    return [heading] if len(task.classes) == 2 else [f"{heading}_{each}" for each in task.classes]


def _names(name: str, task: Task) -> list[str]:
    return [f"{name}_{index}" for index in range(len(task.classes))]
