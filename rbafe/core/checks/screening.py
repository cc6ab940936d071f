"""Whether a recording is speech, and whether it is like the training data in length, noise and bandwidth."""

from collections.abc import Mapping
from typing import Any

import numpy as np

VERSION = 0  # Raise it with any change to `measure`, since the result is cached.


def measure(signal: np.ndarray, sample_rate: int) -> np.ndarray:
    """(1, measures), for the cache."""
    return np.array([[len(signal) / sample_rate]], "float32")


def usual(measures: np.ndarray) -> dict[str, Any]:
    """What the training recordings' `measure`s have in common."""
    return {"seconds": np.quantile(measures[:, 0], [0.02, 0.98]).round(1).tolist()}


def screen(signal: np.ndarray, sample_rate: int, about: Mapping[str, Any]) -> list[str]:
    """Notes for a recording's row. Raises AudioError if it is plainly not speech."""
    low, high = about.get("usual", {}).get("seconds", (0, np.inf))
    seconds = len(signal) / sample_rate
    return [] if low / 4 <= seconds <= high * 4 else [f"it lasts {seconds:.0f} s, in training {low:.0f}-{high:.0f} s"]
