"""A pandas table that served as a dataset is saved in the run's folder, so that config.yaml can repeat the run."""

import hashlib
from pathlib import Path

import pandas as pd

from rbafe.core.corpora import frames
from rbafe.core.files import make_private_folder, write_text
from rbafe.core.settings import Settings


def settings_in(folder: Path, dataset: object, settings: Settings, *, save: bool = False) -> Settings:
    """The settings of a run in this folder. A table's copy is named by content, so it never replaces another file."""
    if not isinstance(dataset, pd.DataFrame):
        return settings
    text = frames.manifest_text(frames.columns_in_use(frames.as_manifest(dataset), settings))
    path = folder.absolute() / f"data-{hashlib.sha256(text.encode()).hexdigest()[:8]}" / frames.NAME
    if save:
        make_private_folder(path.parent)
        write_text(path, text)
    return settings.model_copy(update={"dataset": str(path)})
