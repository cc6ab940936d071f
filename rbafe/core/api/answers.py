"""The table that `predict` returns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbafe.core.corpora.inputs import AudioInput
from rbafe.core.data.columns import speech_task
from rbafe.core.data.recording import Recording
from rbafe.core.data.task import Task
from rbafe.core.evaluation.predictions import INTERVAL, aggregate, per_class, with_predictions


class Answered(NamedTuple):
    outputs: dict[str, np.ndarray] | None  # the Scorer's, unless the recording could not be scored
    note: str


def answer_table(
    inputs: Sequence[AudioInput], answers: Sequence[Answered], task: Task, tasks: Sequence[str]
) -> pd.DataFrame:
    read = [(None, np.nan) if each.outputs is None else task.read(each.outputs) for each in answers]
    table = pd.DataFrame(read, columns=["prediction", "probability"]).assign(note=[each.note for each in answers])
    recordings = [each if isinstance(each, Recording) else None for each in inputs]
    words_alone = inputs and all(each and not each.audio.has_sound for each in recordings)
    table.insert(0, "transcript" if words_alone else "path", [each.name for each in inputs])
    if not task.classes:
        table = table.assign(
            **{name: [float((each.outputs or {}).get(name, np.nan)) for each in answers] for name in INTERVAL}
        )
    ids = {
        "speaker": [each and (each.speaker or None) for each in recordings],
        "session": [each and (each.as_written.get("session")) for each in recordings],
    }
    table = table.assign(**{name: column for name, column in ids.items() if any(column)})
    return _with_visits(table, recordings, answers, task, tasks) if tasks else table


def _with_visits(
    table: pd.DataFrame,
    recordings: Sequence[Recording | None],
    answers: Sequence[Answered],
    task: Task,
    tasks: Sequence[str],
) -> pd.DataFrame:
    """Adds each recording's `task`, and the answer for its whole visit where the speaker is known."""
    scored = {row: each.outputs for row, each in enumerate(answers) if each.outputs}
    table["task"] = pd.Series({row: tasks[int(each["task"])] for row, each in scored.items()}, dtype=object)
    remarks = {
        row: [f'its task is not named, or is new to the model, and it was scored as "{table.task[row]}"']
        for row in scored
        if not (recording := recordings[row]) or speech_task(recording) not in tasks
    }
    named = [row for row in scored if (recording := recordings[row]) and recording.speaker]
    if named:
        outputs = {name: np.array([scored[row][name] for row in named], float) for name in scored[named[0]]}
        rows = table.reindex(index=named, columns=["speaker", "session", "task"]).assign(weight=outputs["weight"])
        others = {name: outputs[name] for name in ("raw", "prior") if task.classes}
        rows = with_predictions(rows, task, outputs["probabilities" if task.classes else "prediction"], **others)
        rows["visit"] = rows.groupby(["speaker", "session"], dropna=False, sort=False).ngroup()
        visits = aggregate(rows, ["visit"], task).loc[rows.visit]
        fused = [{"prediction": each} for each in visits.prediction]
        if task.classes:
            fused = [
                each | {"probabilities": own}
                for each, own in zip(fused, per_class(visits, "probabilities", task), strict=True)
            ]
        table = table.join(pd.DataFrame(map(task.read, fused), named, ["session_prediction", "session_probability"]))
        for _, visit in rows.groupby("visit"):
            for row in visit.index if (lacking := sorted(set(tasks) - {*visit.task, ""})) else ():
                remarks.setdefault(row, []).append(
                    f"this visit lacks {', '.join(lacking)}, so its answer rests on the rest"
                )
    table["note"] = ["; ".join(filter(None, [note, *remarks.get(row, ())])) for row, note in table.note.items()]
    return table
