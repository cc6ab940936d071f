"""Everything about scoring a trained run on another corpus that can be settled before TensorFlow is imported."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rbafe.core.checks.audit import Audit
from rbafe.core.corpora import cells
from rbafe.core.errors import InputError
from rbafe.core.evaluation.overlap import shared_speakers
from rbafe.core.recording import Corpus
from rbafe.core.settings import Settings
from rbafe.core.task import Task, lower_is_worse
from rbafe.core.training.splits import Plan, make_plan

MOST_NAMED = 10

Answers = dict[str, np.ndarray]


@dataclass(frozen=True)
class Transfer:
    """How the answers of a model trained on one task are read as answers to another."""

    trained: Task
    task: Task
    ranks_only: bool
    order: tuple[int, ...] = ()  # the model's index for each of the corpus's classes

    @property
    def _opposed(self) -> bool:
        return _lower_is_worse(self.trained) != _lower_is_worse(self.task)

    def answers(self, given: Answers) -> Answers:
        if self.ranks_only:
            severity = given["probabilities"][:, 1] if self.trained.classes else given["prediction"]
            severity = -severity if self._opposed else severity
            if not self.task.classes:
                return {"prediction": severity}
            place = rankdata(severity) / (len(severity) + 1)
            both = np.column_stack([1 - place, place])
            return {"prediction": place > 0.5, "probabilities": both, "raw": both, "prior": np.full_like(both, 0.5)}
        if not self.task.classes:
            return given
        moved = {name: given[name][:, self.order] for name in ("probabilities", "raw", "prior")}
        return {"prediction": np.argsort(self.order)[given["prediction"]], **moved}

    def note(self) -> str:
        if self.ranks_only:
            unnamed = not (self.trained.classes or self.task.classes or (self.trained.scale and self.task.scale))
            way = "run opposite ways" if self._opposed else "rise together"
            return (
                f"The model predicts {_kind(self.trained)} and this corpus has {_kind(self.task)}, so only the order "
                f"of the answers is scored, taking the two to {way}."
                f"{' If the two are one scale, pass --same-scale.' * unnamed}"
            )
        pairs = [
            f'"{self.trained.classes[i]}" as "{name}"' for i, name in zip(self.order, self.task.classes, strict=True)
        ]
        return f"The model's classes are read so: {', '.join(pairs)}." if pairs else "Both scores are on one scale."


def undivided(corpus: Corpus) -> Corpus:
    """Nothing is trained on it, so its own partitions do not matter."""
    return replace(corpus, recordings=tuple(replace(each, split=None, fold=None) for each in corpus.recordings))


def likeliest_target(trained: Task, corpus: Corpus) -> str | None:
    """The run's own column, if this corpus has it. Classes that a cutoff made are better tested against `label`."""
    has_it = any(trained.target in each.values for each in corpus.recordings)
    return trained.target if has_it and not (trained.classes and trained.target in ("label", "score")) else None


def plan_transfer(trained: Task, task: Task, *, same_scale: bool, positive_given: bool) -> Transfer:
    """Two classes are matched by the positive one, and more by name."""
    if not trained.classes and not task.classes:
        if same_scale and trained.scale and task.scale and trained.scale != task.scale:
            raise InputError(f"{trained.scale} and {task.scale} are different scales; leave out --same-scale.")
        return Transfer(trained, task, not (same_scale or (task.scale and task.scale == trained.scale)))
    own, theirs = ([cells.class_key(name) for name in each.classes] for each in (trained, task))
    if len(own) == 2 and own == theirs[::-1] and not positive_given:
        raise InputError(
            f'The model\'s positive class is "{trained.classes[1]}", but this corpus\'s would be "{task.classes[1]}"; '
            "say which of this corpus's classes means the same as the model's, with --set positive=NAME."
        )
    if max(len(own), len(theirs)) == 2:
        return Transfer(trained, task, False, (0, 1)) if own and theirs else Transfer(trained, task, True)
    if sorted(own) != sorted(theirs):
        raise InputError(
            f"The model predicts {_kind(trained)}, and this corpus has {_kind(task)}; "
            "with more than two classes, both need the same ones. Choose another column with --target."
        )
    return Transfer(trained, task, False, tuple(own.index(key) for key in theirs))


def without_heard(run: dict[str, Any], audit: Audit, *, different_people: bool) -> tuple[Audit, list[str]]:
    """The recordings of speakers who are new to the run, and notes on the others."""
    by_audio, by_id = shared_speakers(run, audit, different_people=different_people)
    notes = []
    if by_audio:
        notes.append(f"Left out {_named(by_audio)}, whose audio the model has heard.")
    if by_id:
        notes.append(
            f"Left out {_named(by_id)}, whose ids the model was trained on. "
            "If a manifest gives these ids to other people, pass --different-people."
        )
    kept = [
        index
        for index, each in enumerate(audit.corpus.recordings)
        if each.speaker not in by_audio and each.speaker not in by_id
    ]
    if not kept:
        raise InputError("\n".join([f"{audit.corpus.name} has no labelled speaker who is new to the model.", *notes]))
    recordings = tuple(audit.corpus.recordings[index] for index in kept)
    corpus, facts = replace(audit.corpus, recordings=recordings), tuple(audit.facts[index] for index in kept)
    return replace(audit, corpus=corpus, targets=audit.targets[kept], facts=facts), notes


def plan_controls(audit: Audit, settings: Settings) -> Plan:
    """Folds within the new corpus, since the controls look for its own shortcuts. A very small one has none."""
    try:
        folded = settings.model_copy(update={"repeats": 1, "test_share": None, "score_on": "test"})
        return make_plan(audit.corpus.recordings, audit.targets, audit.task, folded)
    except InputError:
        return Plan((), np.zeros(0, int), "", ("This corpus has too few speakers to fit the controls on.",))


def in_own_terms(table: pd.DataFrame, given: Answers, trained: Task) -> pd.DataFrame:
    """predictions.csv where only ranks count: the answers as the model gave them."""
    table = table.drop(columns="probability", errors="ignore").assign(prediction=given["prediction"])
    if trained.classes:
        table["prediction"] = table.prediction.map(dict(enumerate(trained.classes)))
        table["probability"] = given["probabilities"][:, 1].astype(float)
    return table


def _lower_is_worse(task: Task) -> bool:
    return not task.classes and lower_is_worse(task.scale or task.target)


def _kind(task: Task) -> str:
    return (
        f"the classes {', '.join(task.classes)}" if task.classes else f"a score ({task.scale or 'on an unnamed scale'})"
    )


def _named(speakers: set[str]) -> str:
    names = ", ".join(sorted(speakers)[:MOST_NAMED]) + ", …" * (len(speakers) > MOST_NAMED)
    return f"{len(speakers)} speaker{'s' * (len(speakers) > 1)} ({names})"
