"""A pandas table as a manifest. It is written out and read back, so that one reader decides what its cells mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from rbafe.core.corpora import cells
from rbafe.core.corpora.manifest import STRUCTURE, VALUES, read_manifest
from rbafe.core.corpora.tables import named
from rbafe.core.recording import Recording
from rbafe.core.settings import DataSettings, Settings
from rbafe.core.spreadsheet import to_csv

NAME = "table.csv"


def as_manifest(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns under our names, a named index among them, and `relative_to`, which is the working directory."""
    frame = frame.reset_index([name for name in frame.index.names if name not in (None, *frame.columns)])
    frame = frame.set_axis(named([str(name) for name in frame.columns], {**STRUCTURE, **VALUES}), axis="columns")
    if "relative_to" not in frame:
        frame.insert(0, "relative_to", str(Path.cwd()))
    return frame.reset_index(drop=True)


def columns_in_use(manifest: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """A run's folder is passed on, so it gets no copy of the names or notes that a table may also hold."""
    chosen = map(cells.column_name, [settings.target or "", *settings.covariates])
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
