"""An estimator's X, which holds paths or waveforms, as a manifest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import wavfile

from rbafe.core.corpora.frames import as_manifest, recordings_in
from rbafe.core.corpora.manifest import STRUCTURE
from rbafe.core.errors import InputError
from rbafe.core.recording import Recording
from rbafe.core.settings import Settings

# Who is tested is for scikit-learn to say, and the truth comes from y alone.
COLUMNS = [name for name in STRUCTURE if name not in ("split", "fold", "session")]


@contextmanager
def sample_manifest(samples: Any, rate: int | None) -> Iterator[pd.DataFrame]:
    """Waveforms and texts are private files while the block lasts, so that they are checked and cached like any."""
    table = as_manifest(_as_table(samples))
    if "path" not in table:
        raise InputError('X has no "path" column; add one with the paths, or an "audio" column with the waveforms.')
    with TemporaryDirectory() as folder:
        table["path"] = [_audio(each, rate, Path(folder, f"{row}.wav")) for row, each in enumerate(table.path)]
        if "text" in table:
            if "transcript" in table:
                raise InputError('X has both "text" and "transcript"; keep one.')
            table["transcript"] = [_text(each, Path(folder, f"{row}.txt")) for row, each in enumerate(table.text)]
        yield table.loc[:, table.columns.isin(COLUMNS)]


@contextmanager
def sample_recordings(samples: Any, rate: int | None, settings: Settings) -> Iterator[tuple[Recording, ...]]:
    with sample_manifest(samples, rate) as table:
        recordings = recordings_in(table, settings)
        for recording in recordings:
            if recording.problem:
                raise InputError(f"{recording.name or recording.origin}: {recording.problem}.")
        yield recordings


def _as_table(samples: Any) -> pd.DataFrame:
    if isinstance(samples, pd.DataFrame):
        return samples
    if isinstance(samples, str | os.PathLike):
        raise InputError("X must hold one item per recording; give a list of paths, or a pandas table.")
    if isinstance(samples, np.ndarray) and samples.shape[1:] == (1,):
        samples = samples[:, 0]
    return (samples if isinstance(samples, pd.Series) else pd.Series(list(samples), dtype=object)).to_frame("path")


def _audio(item: Any, rate: int | None, file: Path) -> str:
    if isinstance(item, str | os.PathLike):
        return os.fspath(item)
    signal = np.asarray(item)
    if signal.ndim != 1 or signal.dtype.kind not in "fi":
        raise InputError(f"Item {file.stem} of X is neither a path nor a mono waveform; its shape is {signal.shape}.")
    if rate is None:
        raise InputError("Arrays do not carry their rate; give the estimator input_rate=.")
    wavfile.write(file, int(rate), signal.astype(np.float32))
    return str(file)


def _text(words: Any, file: Path) -> str | None:
    if pd.isna(words):
        return None
    file.write_text(str(words), encoding="utf-8")
    return str(file)
