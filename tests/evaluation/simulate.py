"""Made-up predictions whose truth is known. `python -m tests.evaluation.simulate` gives the rates in the docs."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import expit

from rbafe.core.data.splits import stratified_group_folds
from rbafe.core.data.task import Task
from rbafe.core.evaluation.intervals import difference, measure
from rbafe.core.evaluation.predictions import with_predictions
from rbafe.core.evaluation.verdict import significance

CLASSES, SCORE = Task("label", ("0", "1")), Task("score")
COVERED = {CLASSES: ["auc", "uar", "accuracy", "recall", "f1_macro"], SCORE: ["rmse", "mae", "ccc", "spearman"]}


def table(task, speakers, truth, answers, fold="test", seed=0):
    """`answers` are scores, the positive class's probability, or every class's."""
    answers, truth = np.asarray(answers, float), np.asarray(truth, float)
    positions = np.arange(len(truth))
    rows = pd.DataFrame({"position": positions, "speaker": np.asarray(speakers).astype(str), "truth": truth})
    rows = rows.assign(path=[f"audio/{n}.wav" for n in positions], session="", fold=fold, seed=seed, heard=False)
    both = np.column_stack([1 - answers, answers]) if task.classes and answers.ndim == 1 else answers
    return with_predictions(rows.assign(own_truth=truth), task, both)


def two_models(random, task, speakers, clips):
    """A good and a fair model. Most of an error belongs to the speaker, so clips add little."""
    owner = np.repeat(np.arange(speakers), clips)
    truth = (random.integers(2, size=speakers) if task.classes else random.normal(size=speakers))[owner]
    shared = random.normal(size=speakers)[owner]
    tables = []
    for skill in (0.8, 0.5):
        noise = 0.6 * shared + 0.6 * random.normal(size=speakers)[owner] + 0.5 * random.normal(size=len(owner))
        answers = expit(skill * (2 * truth - 1) + noise) if task.classes else skill * truth + 0.7 * noise
        tables.append(table(task, owner, truth, answers))
    return tables


def coverage(task, speakers, clips, trials):
    """How often each metric's interval, and the paired one of the first, holds the value of a huge sample."""

    def estimates(random, speakers, clips, **options):
        good, fair = two_models(random, task, speakers, clips)
        paired = difference(good, fair, task, COVERED[task][:1], **options)
        return measure(good, task, COVERED[task], **options) | {"paired": paired[COVERED[task][0]]}

    random = np.random.default_rng(speakers)
    true = {name: each["value"] for name, each in estimates(random, 60_000, 1, resamples=0).items()}
    samples = (estimates(random, speakers, clips) for _ in range(trials))
    hits = [{name: each["low"] <= true[name] <= each["high"] for name, each in sample.items()} for sample in samples]
    return pd.DataFrame(hits).mean()


def claims_a_signal(random, task, speakers, clips, *, voice=3, folds=5, both_classes=False, effect=0.0):
    """Fit a ridge model on `voice` numbers that identify each speaker. With one fold, the speakers are a test set."""
    people = speakers if folds > 1 else 3 * speakers
    truth = random.permutation(people) % 2 if task.classes else random.normal(size=people)
    owner = np.repeat(np.arange(people), clips)
    truth, inputs = truth[owner].astype(float), random.normal(size=(people, voice))[owner]
    if both_classes:  # two visits, each with a sound of its own
        visit = np.arange(len(owner)) % 2
        truth, inputs = np.abs(truth - visit), inputs + random.normal(size=(people, 2, voice))[owner, visit]
    inputs = inputs + 0.3 * random.normal(size=inputs.shape) + effect * truth[:, None]
    fold = stratified_group_folds(owner, truth, max(folds, 3), random)
    answers, constant = np.zeros(len(owner)), np.zeros(len(owner))
    for number in range(folds):
        x, y, held_out = inputs[fold != number], truth[fold != number], fold == number
        ridge = np.linalg.solve(np.cov(x.T).reshape(voice, voice) + np.eye(voice), x.T @ (y - y.mean()) / len(y))
        constant[held_out] = 0.5 if task.classes else y.mean()
        answers[held_out] = constant[held_out] + (inputs[held_out] - x.mean(axis=0)) @ ridge
    answers = expit(4 * answers - 2) if task.classes else answers
    model, constant = (table(task, owner, truth, each, fold.astype(str))[fold < folds] for each in (answers, constant))
    return significance(model, constant, task, COVERED[task][:1], cross_validated=folds > 1)["beats_chance"]


def claim_rate(task, speakers, clips, trials, **options):
    random = np.random.default_rng([speakers, clips])
    return float(np.mean([claims_a_signal(random, task, speakers, clips, **options) for _ in range(trials)]))


if __name__ == "__main__":
    DESIGNS = {
        "5 folds": (CLASSES, 1, {}),
        "5 folds, 20 clips": (CLASSES, 20, {"voice": 30}),
        "test set, 20 clips": (CLASSES, 20, {"folds": 1}),
        "both classes, 20 clips": (CLASSES, 20, {"both_classes": True}),
        "score, 5 folds, 20 clips": (SCORE, 20, {}),
    }
    for (name, (task, clips, options)), speakers in itertools.product(DESIGNS.items(), (24, 48, 200)):
        print(f"False claims, {name}, {speakers} speakers: {claim_rate(task, speakers, clips, 300, **options):.1%}")
    for task, speakers in itertools.product(COVERED, (24, 48, 200)):
        print(f"Coverage, {speakers} speakers:", coverage(task, speakers, 3, 300).round(3).to_dict())
