"""What a network learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd

from rbafe.core.utils.disk_cache import CacheEntry


@dataclass(frozen=True)
class Examples:
    """Labelled recordings. A target is a class's index or a score."""

    entries: Sequence[CacheEntry]
    targets: np.ndarray
    speakers: np.ndarray
    copies: Mapping[CacheEntry, Sequence[CacheEntry]] = field(default_factory=dict)  # augmented, for training alone
    sessions: np.ndarray | None = None

    def at(self, positions: np.ndarray) -> "Examples":
        entries = [self.entries[position] for position in positions]
        sessions = None if self.sessions is None else self.sessions[positions]
        return Examples(entries, self.targets[positions], self.speakers[positions], self.copies, sessions)

    def tasks(self) -> np.ndarray:
        return np.array([getattr(entry, "task", 0) for entry in self.entries], int)

    def visits(self) -> np.ndarray:
        """A number for each session. Where none is named, a change of target marks another."""
        table = pd.DataFrame({"speaker": self.speakers, "session": self.sessions, "target": self.targets})
        return table.groupby(list(table), dropna=False).ngroup().to_numpy()

    def with_copies(self) -> tuple["Examples", np.ndarray]:
        """Each recording and each of its copies as an example, and the position of the recording behind each."""
        versions = [[entry, *self.copies.get(entry, ())] for entry in self.entries]
        origins = np.repeat(np.arange(len(versions)), [len(each) for each in versions])
        return Examples(list(chain(*versions)), self.targets[origins], self.speakers[origins]), origins
