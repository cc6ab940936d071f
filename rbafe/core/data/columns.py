"""Columns of a manifest that are read by their names alone."""

import re
from collections.abc import Sequence

import numpy as np

from rbafe.core.data.recording import Recording
from rbafe.core.utils import cells

# What most often goes with a diagnosis, and can be heard.
USUAL_COVARIATES = re.compile(
    r"age|sex|(years_(of_)?)?educ(ation)?(_years|_level)?|site|cent(er|re)|clinic|hospital|story|prompt|stimulus"
    r"|device|microphone|interviewer"
)
MOST_TASKS = 20  # With more, the column names items and not tasks.
NO_TASK = -1


def speech_task(recording: Recording) -> str:
    return cells.class_key(recording.values.get("task", ""))


def speech_tasks(recordings: Sequence[Recording]) -> tuple[str, ...]:
    """The names in the `task` column, such as reading and vowel, if it has a few."""
    names = sorted(set(map(speech_task, recordings)))
    return tuple(names) if 1 < len(names) <= MOST_TASKS else ()


def task_numbers(recordings: Sequence[Recording], names: Sequence[str]) -> np.ndarray:
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers.get(speech_task(each), NO_TASK) for each in recordings], int)
