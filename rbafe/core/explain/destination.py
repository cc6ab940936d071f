"""Where a page of explanations goes. It holds patients' words, so it stays out of the run's folder, which is shared."""

import itertools
import os
from pathlib import Path

from rbafe.core.utils.errors import InputError

MOST_RECORDINGS = 200  # on one page


def choose_page(given: str | os.PathLike[str] | None, recordings: int = 1) -> Path:
    """A path that is still free: the one given, or a new name in the folder given, or else in the current one."""
    if recordings > MOST_RECORDINGS:
        raise InputError(f"A page explains at most {MOST_RECORDINGS} recordings, not {recordings}; give fewer.")
    path = Path(given or ".").expanduser()
    if path.is_dir() or not path.suffix:
        names = (f"explanation-{number}.html" if number > 1 else "explanation.html" for number in itertools.count(1))
        path = next(path / name for name in names if not os.path.lexists(path / name))
    elif os.path.lexists(path):
        raise InputError(f"{path} exists already; give the page another name, or delete it.")
    elif path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} cannot be the page; give a name that ends in .html, or a folder.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"The page cannot be written in {folder}; choose another place with --page.")
    return path


def write_private(path: Path, html: str) -> None:
    """A new file that only its owner can read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(
        path, "x", encoding="utf-8", errors="replace", opener=lambda name, flags: os.open(name, flags, 0o600)
    ) as file:
        file.write(html)
