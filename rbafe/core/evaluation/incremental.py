"""Does speech add anything to what is known of a person anyway?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from rbafe.core.checks.covariates import covariate_table
from rbafe.core.evaluation.baselines import by_folds, coded, filled, linear_outputs
from rbafe.core.evaluation.intervals import difference, measure
from rbafe.core.evaluation.metrics import LOWER_IS_BETTER
from rbafe.core.evaluation.predictions import per_class
from rbafe.core.runs.job import Job

CALIPER = 0.2  # standard deviations of the propensity's logit, as is usual
MOST_MATCHED = 5000  # speakers
HeldOutAnswers = Mapping[str, Any]  # `positions` of training recordings, and `answers` from models that lacked them


def incremental_value(
    rows: pd.DataFrame, job: Job, metric: str, held_out: Sequence[HeldOutAnswers] | None
) -> dict[str, Any]:
    """`incremental` and `matched`, if the corpus has covariates.

    `held_out` is for each fold. Without it, the model has learnt nobody in `rows`, and so they serve.
    """
    covariates, task = covariate_table(job.audit, job.settings.covariates), job.audit.task
    if covariates.empty or not job.plan.folds or rows.empty:
        return {}
    table, alone, combined = coded(covariates), [], []
    for number, fold in enumerate(job.plan.folds):
        answers, own = np.full((len(table), task.outputs), np.nan), rows[rows.seed == fold.seed]
        answers[own.position] = per_class(own, "probabilities", task) if task.classes else own[["prediction"]]
        learnt = fold.known
        if held_out:
            learnt = np.array(held_out[number]["positions"])
            answers[learnt] = held_out[number]["answers"]
        alone.append(linear_outputs(table, fold.known, job))
        combined.append(alone[-1] + _addition(answers, filled(table, fold.known), alone[-1], learnt, job))
    sides = by_folds(rows, job, combined), by_folds(rows, job, alone)
    first, second = sides[::-1] if metric in LOWER_IS_BETTER else sides
    gain = difference(first, second, task, [metric], per="session")[metric]
    both, base = (measure(side, task, [metric], per="session")[metric] for side in sides)
    record = gain | {"metric": metric, "covariates": list(covariates), "covariates_alone": base, "with_model": both}
    return {"incremental": record, **_matched(rows, job, table, metric)}


def _addition(
    answers: np.ndarray, covariates: np.ndarray, base: np.ndarray, learnt: np.ndarray, job: Job
) -> np.ndarray:
    """What the model adds to the covariates' outputs: the part of its answers that they do not foretell, weighted.

    So a model that merely hears someone's age, however well, adds nothing.
    """
    task, targets = job.audit.task, job.targets[learnt]
    outputs = np.log(np.nan_to_num(answers, nan=1).clip(1e-6)) if task.classes else np.nan_to_num(answers)
    outputs = outputs - outputs.mean(axis=1, keepdims=True) * bool(task.classes)
    weights = compute_sample_weight("balanced", job.speakers[learnt])
    has_room = len(set(job.speakers[learnt])) > 3 * covariates.shape[1]
    inputs = covariates if has_room else base
    novel = outputs - LinearRegression().fit(inputs[learnt], outputs[learnt], weights).predict(inputs)
    if task.classes:
        weights = weights * compute_sample_weight("balanced", targets)
        chances = softmax(base[learnt], axis=1)
        # One Newton step on the likelihood, from a weight of 0.
        errors = np.eye(task.outputs)[targets.astype(int)] - chances
        curvature = (chances * novel[learnt] ** 2).sum(axis=1) - (chances * novel[learnt]).sum(axis=1) ** 2
    else:
        errors, curvature = targets[:, None] - base[learnt], novel[learnt, 0] ** 2
    floor = 1e-3 * weights @ np.sum((outputs[learnt] - outputs[learnt].mean(axis=0)) ** 2, axis=1) + 1e-12
    return novel * np.clip(weights @ (errors * novel[learnt]).sum(axis=1) / (weights @ curvature + floor), 0, 2)


def _matched(rows: pd.DataFrame, job: Job, covariates: np.ndarray, metric: str) -> dict[str, Any]:
    """The result among pairs of speakers with like propensity. A score's upper half is paired with its lower."""
    task, once = job.audit.task, rows.drop_duplicates("position")
    people = (
        pd.DataFrame(filled(covariates, once.position.to_numpy())[once.position])
        .groupby(once.speaker.to_numpy())
        .mean()
    )
    truths = once.groupby("speaker").truth.mean()[people.index]
    is_case = (truths > (0.5 if task.classes else truths.median())).to_numpy()
    if len(task.classes) > 2 or len(set(is_case)) < 2 or len(people) > MOST_MATCHED:
        return {}
    propensity = make_pipeline(StandardScaler(), LogisticRegression()).fit(people, is_case).decision_function(people)
    distances, caliper = np.abs(propensity[is_case, None] - propensity[~is_case]), CALIPER * propensity.std() + 1e-9
    # Greedy, closest first: an assignment that pairs as many as it can leans every pair the same way.
    cases, others, taken = people.index[is_case], people.index[~is_case], set[str]()
    for case, other in np.argwhere(distances <= caliper)[np.argsort(distances[distances <= caliper], kind="stable")]:
        if taken.isdisjoint(pair := (cases[case], others[other])):
            taken.update(pair)
    metric = metric if task.classes else "spearman"
    result = measure(rows[rows.speaker.isin(taken)], task, [metric], per="session")[metric]
    return {"matched": result | {"metric": metric, "speakers": len(taken)}}
