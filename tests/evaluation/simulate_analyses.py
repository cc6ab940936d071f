"""Made-up studies whose truth is known. `python -m tests.evaluation.simulate_analyses` gives the rates in the docs."""

import itertools
from pathlib import Path

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from rbafe.core.checks.audit import Audit
from rbafe.core.data.recording import Corpus, Recording, Source
from rbafe.core.data.splits import make_splits
from rbafe.core.evaluation.change import change_record
from rbafe.core.evaluation.incremental import incremental_value
from rbafe.core.runs.job import Job
from rbafe.settings import SPEC
from tests.evaluation.made_up import answered
from tests.evaluation.simulate import CLASSES, SCORE, table


def job_of(task, ages, targets):
    recordings = tuple(
        Recording(f"{number}.wav", Source(Path()), speaker=f"p{number}", values={"age": f"{age:.0f}"})
        for number, age in enumerate(ages)
    )
    audit, settings = Audit(Corpus("made up", recordings), task, targets, (), (), (), ()), SPEC.settings()
    return Job(SPEC, settings, audit, targets, [], make_splits(recordings, targets, task, settings))


def beyond_age(random, task, speakers, effect):
    """The target goes with age. The model hears age, not quite exactly, and with an `effect` something more."""
    targets = random.permutation(speakers) % 2.0 if task.classes else random.normal(size=speakers)
    standard = 2 * targets - 1 if task.classes else targets
    age = 0.7 * standard + random.normal(size=speakers)
    heard = age + 0.3 * random.normal(size=speakers) + effect * (standard + 0.7 * random.normal(size=speakers))
    job, answers = job_of(task, 60 + 8 * age, targets), expit(heard) if task.classes else heard / 2
    outputs = np.column_stack([1 - answers, answers]) if task.classes else answers[:, None]
    held_out = [{"positions": fold.known, "answers": outputs[fold.known]} for fold in job.plan.folds]
    return incremental_value(answered(job, answers), job, "auc" if task.classes else "rmse", held_out)


def adds_to_age(random, task, speakers, effect):
    return (beyond_age(random, task, speakers, effect)["incremental"]["low"] or 0) > 0


def over_visits(random, task, speakers, effect, visits=3):
    """The model knows each person's usual level, and with an `effect` how they are that day."""
    owner = np.repeat(np.arange(speakers), visits)
    usual, today = random.normal(size=speakers)[owner], 0.7 * random.normal(size=len(owner))
    answers = usual + effect * today + 0.4 * random.normal(size=len(owner))
    truth, answers = (usual + today > 0, expit(answers)) if task.classes else (usual + today, answers)
    rows = table(task, owner, truth, answers).assign(session=np.tile(np.arange(visits), speakers).astype(str))
    return change_record(rows, task)["change"]


def tracks_change(random, task, speakers, effect):
    return over_visits(random, task, speakers, effect).get("tracks_change", False)


def rate(claim, task, speakers, effect, trials):
    random = np.random.default_rng(speakers)
    with threadpool_limits(1):
        return np.mean([claim(random, task, speakers, effect) for _ in range(trials)])


if __name__ == "__main__":
    for claim, task, speakers in itertools.product((adds_to_age, tracks_change), (CLASSES, SCORE), (24, 48, 200)):
        false, found = rate(claim, task, speakers, 0, 300), rate(claim, task, speakers, 1, 100)
        print(f"{claim.__name__}, {task.target}, {speakers} speakers: {false:.1%} falsely; {found:.0%} of planted")
