"""Writing a table, which replaces no file unasked but one that we wrote and that nobody has edited since."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from rbafe.core.utils.disk_cache import cache_folder
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import write_text


def require_writable(out: Path, inputs: Iterable[str | os.PathLike[str]], *, option: str, overwrite: bool) -> None:
    if out.exists() and any(out.resolve() == Path(each).resolve() for each in inputs):
        raise InputError(f"{option} would overwrite {out}, which is being read; give another name.")
    if out.is_dir() or not out.parent.is_dir() or out.suffix.lower() != ".csv":
        raise InputError(f"{option} cannot write {out}; give a name that ends in .csv, in a folder that exists.")
    if out.exists() and out.stat().st_size and not overwrite and not _receipt(out).exists():
        raise InputError(f"{out} exists already; give {option} another name, or pass --overwrite.")


def with_relative_paths(table: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """So that a manifest in `folder` can move with its files. On Windows, a path on another drive stays as it is."""

    def relative(path: str) -> str:
        is_near = Path(path).is_absolute() and Path(path).drive == folder.resolve().drive
        return (
            Path(os.path.relpath(Path(path).parent.resolve(), folder.resolve()), Path(path).name).as_posix()
            if is_near
            else path
        )

    columns = [name for name in ("path", "transcript", "segments") if name in table]
    return table.assign(**{name: table[name].map(relative, na_action="ignore") for name in columns})


def write_manifest(out: Path, text: str) -> None:
    write_text(out, text)
    with suppress(OSError):
        _receipt(out).touch()


def _receipt(path: Path) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(bytes(path.resolve())))
    return cache_folder("facts") / f"{digest.hexdigest()}.written"
