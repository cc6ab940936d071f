"""People with several visits: does the answer follow change within a person, or only tell people apart?"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rbafe.core.data.task import Task
from rbafe.core.evaluation.intervals import Estimate, estimate_by_speaker
from rbafe.core.evaluation.permutation import PERMUTATIONS
from rbafe.core.evaluation.predictions import held_out_rows, per_class, per_session
from rbafe.core.evaluation.verdict import SIGNIFICANCE

LEAST_PEOPLE = 5
STEADY = 0.1  # A score is steady while it moves by at most this proportion of its observed range.


def visit_table(rows: pd.DataFrame, task: Task) -> pd.DataFrame:
    """`speaker`, `truth` and `answer` for each visit, in the corpus's order. Answers are averaged over seeds."""
    sessions = per_session(held_out_rows(rows), task, vote=False)
    sessions["answer"] = per_class(sessions, "probabilities", task)[:, -1] if task.classes else sessions.prediction
    visits = sessions.groupby(["speaker", "session"])[["position", "truth", "answer"]].mean()
    return visits.sort_values("position").reset_index()


def changes(visits: pd.DataFrame) -> pd.DataFrame:
    """From each visit to that person's next."""
    return visits.groupby("speaker")[["truth", "answer"]].diff().assign(speaker=visits.speaker).dropna()


def change_record(rows: pd.DataFrame, task: Task) -> dict[str, Any]:
    """`change`, if enough people have several named visits."""
    named = rows[(rows.session != "") & ~rows.session.str.startswith("recording ")]
    if len(task.classes) > 2 or held_out_rows(named).empty:
        return {}
    visits = visit_table(named, task)
    people = visits.groupby("speaker")
    moved = people.truth.transform(np.ptp)
    repeated = people.truth.transform("size") > 1
    if visits.speaker[repeated].nunique() < LEAST_PEOPLE:
        return {}
    means = people[["truth", "answer"]].mean().reset_index()
    record: dict[str, Any] = {"people": visits.speaker[repeated].nunique(), "between": correlation(means)}
    if visits.speaker[moved > 0].nunique() >= LEAST_PEOPLE:
        centred = (visits[["truth", "answer"]] - people[["truth", "answer"]].transform("mean")).assign(
            speaker=visits.speaker
        )
        within, p_value = correlation(centred[repeated]), _sign_flip_p(centred[repeated])
        tracks = p_value <= SIGNIFICANCE and (within["low"] or 0) > 0
        record |= {
            "within": within,
            "change": correlation(changes(visits)),
            "p_value": p_value,
            "tracks_change": tracks,
        }
    steady = visits[repeated & (moved <= (0 if task.classes else STEADY * np.ptp(visits.truth)))]
    if steady.speaker.nunique() >= LEAST_PEOPLE:
        record |= {"icc": intraclass_correlation(steady), "steady_people": steady.speaker.nunique()}
    return {"change": record}


def correlation(table: pd.DataFrame) -> Estimate:
    x, y = table.truth, table.answer
    sums = pd.DataFrame({"n": 1, "x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y}).groupby(table.speaker).sum()

    def pearson(n: Any, x: Any, y: Any, xx: Any, yy: Any, xy: Any) -> np.ndarray:
        product = (xx - x * x / n) * (yy - y * y / n)
        return (xy - x * y / n) / np.sqrt(np.where(product > 1e-20, product, np.nan))

    return _from_sums(sums, pearson)


def intraclass_correlation(visits: pd.DataFrame) -> Estimate:
    """ICC(1,1), the one-way model, since people may differ in their number of visits."""
    answers = visits.groupby("speaker").answer
    n, mean = answers.size(), answers.mean()
    sums = pd.DataFrame(
        {"k": 1, "n": n, "nn": n * n, "x": n * mean, "xx": n * mean**2, "within": answers.var() * (n - 1)}
    )

    def icc(k: Any, n: Any, nn: Any, x: Any, xx: Any, within: Any) -> np.ndarray:
        between, within, size = (xx - x * x / n) / (k - 1), within / (n - k), (n - nn / n) / (k - 1)
        return (between - within) / (between + (size - 1) * within)

    return _from_sums(sums, icc)


def _from_sums(sums: pd.DataFrame, statistic: Callable[..., np.ndarray]) -> Estimate:
    return estimate_by_speaker(lambda draws: statistic(*(draws @ sums.to_numpy(float)).T), len(sums))


def _sign_flip_p(centred: pd.DataFrame) -> float:
    covariances = (centred.truth * centred.answer).groupby(centred.speaker).sum().to_numpy()
    null = np.random.default_rng(0).choice([-1.0, 1.0], (PERMUTATIONS, len(covariances))) @ covariances
    return float((1 + np.sum(null >= covariances.sum() - 1e-12)) / (1 + PERMUTATIONS))
