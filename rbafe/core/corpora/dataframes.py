"""A pandas table or an estimator's X as a manifest. It is written out and read back, so one reader reads them all."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from rbafe.core.config.settings import DataSettings, Settings
from rbafe.core.corpora.manifest import STRUCTURE, VALUES, read_manifest
from rbafe.core.corpora.tables import canonical_columns
from rbafe.core.data.columns import USUAL_COVARIATES
from rbafe.core.data.recording import Recording
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import make_private_folder, write_text
from rbafe.core.utils.spreadsheet import to_csv

NAME = "table.csv"
# Of an estimator's X. Who is tested is for scikit-learn to say, and the truth comes from y alone.
COLUMNS = ["task", *(name for name in STRUCTURE if name not in ("split", "fold", "session"))]


def as_manifest(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns under our names, a named index among them, and `relative_to`, which is the working directory."""
    frame = frame.reset_index([name for name in frame.index.names if name not in (None, *frame.columns)])
    frame = frame.set_axis(
        canonical_columns([str(name) for name in frame.columns], {**STRUCTURE, **VALUES}), axis="columns"
    )
    if "relative_to" not in frame:
        frame.insert(0, "relative_to", str(Path.cwd()))
    return frame.reset_index(drop=True)


def columns_in_use(manifest: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """A run's folder is passed on, so it gets no copy of the names or notes that a table may also hold."""
    named = settings.target or "", settings.fold_by or "", *settings.covariates, *settings.groups
    chosen = [*map(cells.column_name, named), "task", *filter(USUAL_COVARIATES.fullmatch, manifest.columns)]
    return manifest.loc[:, manifest.columns.isin([*STRUCTURE, *VALUES, *chosen])]


def manifest_text(manifest: pd.DataFrame) -> str:
    return to_csv(manifest.astype(object).map(_exact, na_action="ignore"))


@contextmanager
def temporary_manifest(manifest: pd.DataFrame) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder, NAME)
        path.write_text(manifest_text(manifest), encoding="utf-8", newline="")
        yield path


def recordings_in(frame: pd.DataFrame, settings: DataSettings) -> tuple[Recording, ...]:
    """The rows of a table that is to be scored."""
    with temporary_manifest(as_manifest(frame)) as path:
        return read_manifest(path, settings, for_training=False).recordings


def _exact(value: object) -> str:
    """pandas turns whole numbers into floats where one is missing, and speaker 7 must stay 7."""
    number = value.total_seconds() if isinstance(value, timedelta) else value
    return cells.plain(number) if isinstance(number, float) else str(value)


@contextmanager
def sample_manifest(samples: Any, rate: int | None) -> Iterator[pd.DataFrame]:
    """Waveforms and texts are private files while the block lasts, so that they are checked and cached like any."""
    table = as_manifest(_as_table(samples))
    if not {"path", "text", "transcript"} & set(table):
        raise InputError('X has no "path" column; add one with the paths, or an "audio" column with the waveforms.')
    with TemporaryDirectory() as folder:
        if "path" in table:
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
    from scipy.io import wavfile  # It is slow to import, and `check` never needs it.

    wavfile.write(file, int(rate), signal.astype(np.float32))
    return str(file)


def _text(words: Any, file: Path) -> str | None:
    if pd.isna(words):
        return None
    file.write_text(str(words), encoding="utf-8")
    return str(file)


def settings_with_table(folder: Path, dataset: object, settings: Settings, *, save: bool = False) -> Settings:
    """The settings of a run in this folder. A table's copy is named by content, so it never replaces another file."""
    if not isinstance(dataset, pd.DataFrame):
        return settings
    text = manifest_text(columns_in_use(as_manifest(dataset), settings))
    path = folder.absolute() / f"data-{hashlib.sha256(text.encode()).hexdigest()[:8]}" / NAME
    if save:
        make_private_folder(path.parent)
        write_text(path, text)
    return settings.model_copy(update={"dataset": str(path)})
