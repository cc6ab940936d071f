"""How often would answers follow the truth this well if the truth had been dealt to speakers at random?"""

import numpy as np
import pandas as pd

from rbafe.core.data.task import Task
from rbafe.core.evaluation.predictions import held_out_rows, per_class, per_session

PERMUTATIONS = 1999
LEAST_SPEAKERS_TO_CENTRE = 4


def permutation_p(rows: pd.DataFrame, task: Task, *, cross_validated: bool) -> float:
    """The one-sided p-value of the rank covariance between sessions' answers and truths, each speaker counting once.

    Speakers swap their mean truths, and what varies within a speaker keeps or changes its sign at random.
    """
    sessions = per_session(held_out_rows(rows), task, vote=False)
    answers = per_class(sessions, "probabilities", task) if task.classes else sessions[["prediction"]].to_numpy()
    truths = np.eye(task.outputs)[sessions.truth.to_numpy(int)] if task.classes else sessions[["truth"]].rank()
    answers, truths = _ranked_within_folds(answers, sessions), pd.DataFrame(np.asarray(truths))
    speakers = sessions.speaker.to_numpy()
    own_answer, own_truth = (each.groupby(speakers).mean().to_numpy() for each in (answers, truths))
    own_truth = own_truth - own_truth.mean(axis=0)
    varying = truths - truths.groupby(speakers).transform("mean")
    within = (answers * varying).sum(axis=1).groupby(speakers).mean().to_numpy()

    random, count = np.random.default_rng(0), len(within)
    orders = random.permuted(np.tile(np.arange(count), (PERMUTATIONS, 1)), axis=1)
    null = random.choice([-1.0, 1.0], orders.shape) @ within
    null += sum(truth[orders] @ answer for answer, truth in zip(own_answer.T, own_truth.T, strict=True))
    if cross_validated:
        # Each fold's model learnt from the other folds' truths, so a chance likeness of two speakers pays twice.
        # The models are not trained again here; doubling the variance stands in for that.
        null *= np.sqrt(2)
    observed = (own_answer * own_truth).sum() + within.sum()
    return float((1 + (null >= observed - 1e-9).sum()) / (1 + PERMUTATIONS))


def _ranked_within_folds(answers: np.ndarray, sessions: pd.DataFrame) -> pd.DataFrame:
    """Centred ranks. A fold's model leans away from that fold's truths, so folds are ranked apart if large enough."""
    large = sessions.groupby(["seed", "fold"]).speaker.transform("nunique") >= LEAST_SPEAKERS_TO_CENTRE
    groups = [sessions.seed, sessions.fold.where(large, "")]
    ranks = pd.DataFrame(answers).groupby(groups).rank(pct=True)
    return ranks - ranks.groupby(groups).transform("mean")
