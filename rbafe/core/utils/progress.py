"""Telling the user what is going on. All of it goes to stderr, which leaves stdout to results."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from tqdm import tqdm
from tqdm.contrib.concurrent import thread_map

MOST_THREADS = 4  # Each holds one decoded recording.


def log(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def map_in_threads(function: Callable[..., Any], *sequences: Sequence[Any], description: str) -> list[Any]:
    threads = min(MOST_THREADS, os.process_cpu_count() or 1)
    return thread_map(function, *sequences, max_workers=threads, desc=description, disable=None, leave=False)
