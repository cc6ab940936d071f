"""How the answers of a model trained on one task are read as answers to another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rbafe.core.data.task import Task, lower_is_worse
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError

Answers = dict[str, np.ndarray]


@dataclass(frozen=True)
class TaskMapping:
    trained: Task
    task: Task
    ranks_only: bool
    order: tuple[int, ...] = ()  # the model's index for each of the corpus's classes

    @property
    def _opposed(self) -> bool:
        return _lower_is_worse(self.trained) != _lower_is_worse(self.task)

    def answers(self, given: Answers) -> Answers:
        if self.ranks_only:
            weights = {"weight": given["weight"]} if "weight" in given else {}
            severity = given["probabilities"][:, 1] if self.trained.classes else given["prediction"]
            severity = -severity if self._opposed else severity
            if not self.task.classes:
                return {"prediction": severity, **weights}
            place = rankdata(severity) / (len(severity) + 1)
            both = np.column_stack([1 - place, place])
            return {
                "prediction": place > 0.5,
                "probabilities": both,
                "raw": both,
                "prior": np.full_like(both, 0.5),
                **weights,
            }
        if not self.task.classes:
            return given
        moved = {name: given[name][:, self.order] for name in ("probabilities", "raw", "prior")}
        return {**given, "prediction": np.argsort(self.order)[given["prediction"]], **moved}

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


def map_tasks(trained: Task, task: Task, *, same_scale: bool, positive_given: bool) -> TaskMapping:
    """Two classes are matched by the positive one, and more by name."""
    if not trained.classes and not task.classes:
        if same_scale and trained.scale and task.scale and trained.scale != task.scale:
            raise InputError(f"{trained.scale} and {task.scale} are different scales; leave out --same-scale.")
        return TaskMapping(trained, task, not (same_scale or (task.scale and task.scale == trained.scale)))
    own, theirs = ([cells.class_key(name) for name in each.classes] for each in (trained, task))
    if len(own) == 2 and own == theirs[::-1] and not positive_given:
        raise InputError(
            f'The model\'s positive class is "{trained.classes[1]}", but this corpus\'s would be "{task.classes[1]}"; '
            "say which of this corpus's classes means the same as the model's, with --set positive=NAME."
        )
    if max(len(own), len(theirs)) == 2:
        return TaskMapping(trained, task, False, (0, 1)) if own and theirs else TaskMapping(trained, task, True)
    if sorted(own) != sorted(theirs):
        raise InputError(
            f"The model predicts {_kind(trained)}, and this corpus has {_kind(task)}; "
            "with more than two classes, both need the same ones. Choose another column with --target."
        )
    return TaskMapping(trained, task, False, tuple(own.index(key) for key in theirs))


def on_model_scale(table: pd.DataFrame, given: Answers, trained: Task) -> pd.DataFrame:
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
