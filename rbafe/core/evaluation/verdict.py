"""Whether to believe a result: does it beat chance and the best baseline, and is there a confound?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rbafe.core.data.task import Task
from rbafe.core.evaluation.baselines import CONSTANT, Baseline, listed
from rbafe.core.evaluation.intervals import LEAST_SPEAKERS, difference, format_estimate, measure, significant_direction
from rbafe.core.evaluation.metrics import LOWER_IS_BETTER, TITLES
from rbafe.core.evaluation.permutation import permutation_p
from rbafe.core.evaluation.predictions import held_out_rows, per_class

SIGNIFICANCE = 0.025  # one-sided, like one end of a 95% interval
CHANCE = {"auc": 0.5, "spearman": 0.0}
EXPLAINED = {"conditions": "recording conditions (background noise or hum, sample rate, format)"}

Significance = dict[str, Any]


def significance(
    rows: pd.DataFrame,
    constant: pd.DataFrame,
    task: Task,
    metrics: Sequence[str],
    *,
    cross_validated: bool,
    vote: bool = False,
) -> Significance:
    """A predictor's `results` per session, its `p_value`, and whether it `beats_chance` on the first metric.

    That takes both the permutation test and an interval that is clear of chance, which for RMSE is the constant.
    """
    metric, results = metrics[0], measure(rows, task, metrics, per="session", vote=vote)
    if (low := results[metric]["low"]) is None:
        return {"results": results, "p_value": None, "beats_chance": False}
    p_value = permutation_p(rows, task, cross_validated=cross_validated)
    beats = p_value <= SIGNIFICANCE and (
        low > CHANCE[metric]
        if metric in CHANCE
        else significant_direction(difference(rows, constant, task, [metric], per="session")[metric], metric) > 0
    )
    return {"results": results, "p_value": p_value, "beats_chance": beats}


def verdict_record(
    rows: pd.DataFrame,
    baselines: Mapping[Baseline, pd.DataFrame],
    task: Task,
    metrics: Sequence[str],
    *,
    cross_validated: bool,
    baselines_cross_validated: bool,
    vote: bool = False,
) -> dict[str, Any]:
    """The `controls` and `verdict` of metrics.json."""
    metric = metrics[0]
    constant = next(table for baseline, table in baselines.items() if baseline.name == CONSTANT)
    own = significance(rows, constant, task, metrics, cross_validated=cross_validated, vote=vote)
    if constant_answers := _answers_are_constant(held_out_rows(rows), task):
        own["beats_chance"] = False
    others = {
        baseline.name: {
            "title": baseline.title,
            "shortcut": baseline.confound,
            **significance(table, constant, task, metrics, cross_validated=baselines_cross_validated, vote=vote),
            "per_recording": measure(table, task, metrics, resamples=0),
            "model_minus_control": difference(rows, table, task, [metric], per="session", vote=vote)[metric],
        }
        for baseline, table in baselines.items()
    }
    values = {name: value for name, each in others.items() if (value := each["results"][metric]["value"]) is not None}
    best = (min if metric in LOWER_IS_BETTER else max)(values, key=values.__getitem__, default=CONSTANT)
    confounds = [name for name, each in others.items() if each["shortcut"] and each["beats_chance"]]
    if any(name.startswith("covariate:") for name in confounds):
        confounds = [name for name in confounds if name != "covariates"]
    verdict = {
        "metric": metric,
        "constant_answers": constant_answers,
        "beats_chance": own["beats_chance"],
        "p_value": own["p_value"],
        "best_control": best,
        "beats_best_control": own["beats_chance"]
        and significant_direction(others[best]["model_minus_control"], metric) > 0,
        "shortcuts": confounds,
    }
    return {"controls": others, "verdict": verdict | _describe_verdict(verdict, own, others, task, held_out_rows(rows))}


def further_reasons(record: Mapping[str, Any]) -> list[str]:
    """What the verdict says of `incremental`, `matched` and `change`."""
    reasons = []
    if (gain := record.get("incremental")) and gain["value"] is not None:
        title, known = TITLES[gain["metric"]], listed(gain["covariates"])
        reasons.append(
            f"The model {'adds' if (gain['low'] or 0) > 0 else 'is not shown to add'} to {known}: {title} goes from "
            f"{gain['covariates_alone']['value']:.3f} to {gain['with_model']['value']:.3f} with it, a gain of "
            f"{format_estimate(gain, signed=True)}."
        )
        if (matched := record.get("matched")) and matched["low"] is not None:
            reasons[-1] += (
                f" Among {matched['speakers']} speakers matched on {known}, it has {TITLES[matched['metric']]} "
                f"{format_estimate(matched)}."
            )
        elif matched:
            reasons[-1] += f" Only {matched['speakers']} speakers could be matched, too few for a result."
    if "within" in (change := record.get("change", {})):
        reasons.append(
            f"It {'follows' if change['tracks_change'] else 'is not shown to follow'} change within a person: the "
            f"correlation is {format_estimate(change['within'])} within people, and "
            f"{format_estimate(change['between'])} between them."
        )
    return reasons


def _answers_are_constant(rows: pd.DataFrame, task: Task) -> bool:
    """Within each fold, since every fold's network would have a constant of its own."""
    answers = per_class(rows, "probabilities", task) if task.classes else rows.prediction.to_numpy()
    folds = pd.DataFrame(answers, rows.index).groupby([rows.seed, rows.fold])
    return bool(folds.size().max() > 1 and np.allclose(folds.max(), folds.min(), rtol=1e-6, atol=1e-6))


def _describe_verdict(
    verdict: dict[str, Any], own: Significance, baselines: dict[str, Significance], task: Task, rows: pd.DataFrame
) -> dict[str, Any]:
    metric, speakers = verdict["metric"], rows.speaker.nunique()
    if verdict["constant_answers"]:
        why = (
            "Its answers do not depend on the speech, so it has learnt nothing. Look at its learning curves and gates."
        )
        return {"headline": "The model gives every recording the same answer.", "reasons": [why]}
    if own["p_value"] is None:
        if speakers < LEAST_SPEAKERS:
            why = f"{speakers} of the test speakers are new to the model, and at least {LEAST_SPEAKERS} are needed."
        else:
            why = f"{TITLES[metric]} has no interval here: the test speakers' truths or answers are too much alike."
        return {"headline": "There is no telling whether the model beats chance.", "reasons": [why]}
    if not verdict["beats_chance"]:
        headline = "There is no evidence that the model beats chance."
    elif verdict["beats_best_control"]:
        headline = "The model beats chance and every baseline."
    elif significant_direction(baselines[verdict["best_control"]]["model_minus_control"], metric) < 0:
        headline = "The model beats chance, but a simple baseline beats the model."
    else:
        headline = "The model beats chance, but is not shown to beat the best baseline."
    if verdict["shortcuts"]:
        headline += f" Beware of a confound: {listed([baselines[name]['title'] for name in verdict['shortcuts']])}."
    reasons = _on_chance(metric, own, baselines[CONSTANT], task, speakers)
    if verdict["best_control"] != CONSTANT:
        best = baselines[verdict["best_control"]]
        reasons.append(f"The best baseline is {best['title']}, with {_figure(best, metric)}. {_against(best, metric)}")
    for name in verdict["shortcuts"]:
        baseline = baselines[name]
        if not verdict["beats_chance"]:
            bearing = "The model is not shown to have learnt even that, but another could."
        elif significant_direction(baseline["model_minus_control"], metric) > 0:
            bearing = "The model does better, but part of its result may come from this."
        else:
            bearing = "That could account for all of the model's result."
        reasons.append(
            f"Confound: {task.target} can be predicted from {EXPLAINED.get(name, baseline['title'])} alone, with "
            f"{_figure(baseline, metric)}. {bearing}"
        )
    return {"headline": headline, "reasons": reasons}


def _on_chance(metric: str, own: Significance, constant: Significance, task: Task, speakers: int) -> list[str]:
    chance = CHANCE.get(metric, constant["results"][metric]["value"])
    reasons = [
        f"On {speakers} held-out speakers, the model has {_figure(own, metric)} per session, where "
        f"{'chance' if metric in CHANCE else 'a constant'} has {chance:.3f}. The permutation test by speaker gives "
        f"p = {own['p_value']:.2g}."
    ]
    if failed := why_not_beaten(own, metric):
        reasons.append(f"That passes, but to beat chance the interval must too, and {failed}.")
    if own["beats_chance"] and "uar" in own["results"] and own["results"]["uar"]["low"] <= 1 / task.outputs:
        reasons.append(
            f"It orders speakers well, but its decisions may be no better than chance: {_figure(own, 'uar')}."
        )
    return reasons


def why_not_beaten(predictor: Significance, metric: str) -> str:
    """Where the p-value alone would say that it beats chance."""
    if predictor["beats_chance"] or predictor["p_value"] is None or predictor["p_value"] > SIGNIFICANCE:
        return ""
    return f"the interval is not clear of {'chance' if metric in CHANCE else 'the constant'}"


def _against(baseline: Significance, metric: str) -> str:
    gap = baseline["model_minus_control"]
    outcome = ("The two cannot be told apart", "The model is better", "The model is worse")[
        significant_direction(gap, metric)
    ]
    return f"{outcome}: the paired difference is {format_estimate(gap, signed=True)}."


def _figure(predictor: Significance, metric: str) -> str:
    return f"{TITLES[metric]} {format_estimate(predictor['results'][metric])}"
