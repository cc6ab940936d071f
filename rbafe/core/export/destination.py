"""An export's folder: never overwritten unasked, and left as it was when anything fails."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rbafe.core.utils.errors import InputError

DESCRIPTION, CARD = "rbafe.json", "model_card.md"


def check_destination(out: str | os.PathLike[str], *, overwrite: bool) -> Path:
    folder = Path(out).expanduser()
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a new folder to export to.")
    if (folder / DESCRIPTION).is_file():
        if not overwrite:
            raise InputError(f"{folder} already holds an export; choose another folder, or pass --overwrite.")
    elif folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} holds other files than an export; give a new or empty folder.")
    return folder


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, whose contents go to `folder` once the block ends well. Other files there stay."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    work = (folder if folder.exists() else folder.parent) / f".partial-{uuid.uuid4().hex}"
    new, old = work / "new", work / "old"
    try:
        new.mkdir(parents=True)
        old.mkdir()
        yield new
        if work.parent == folder:
            _swap(new, folder, old)
        else:
            new.rename(folder)  # In one step, since a server may be watching for it.
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _swap(new: Path, folder: Path, old: Path) -> None:
    names = [path.name for path in new.iterdir()]
    moves = [(folder / name, old / name) for name in names if os.path.lexists(folder / name)]
    with ExitStack() as undo:
        for source, target in [*moves, *((new / name, folder / name) for name in names)]:
            source.rename(target)
            undo.callback(target.rename, source)
        undo.pop_all()
