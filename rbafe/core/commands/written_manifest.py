"""`check --manifest`, which replaces no file unasked but one that it wrote itself and that nobody has edited since."""

import hashlib
from contextlib import suppress
from pathlib import Path

from rbafe.core.utils.disk_cache import cache_folder
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import write_text


def require_writable(out: Path, dataset: str | None, *, overwrite: bool) -> None:
    if out.exists() and out.resolve() == Path(dataset or "").resolve():
        raise InputError(f"--manifest would overwrite {out}, which is being checked; give another name.")
    if out.is_dir() or not out.parent.is_dir() or out.suffix.lower() != ".csv":
        raise InputError(f"--manifest cannot write {out}; give a name that ends in .csv, in a folder that exists.")
    if out.exists() and out.stat().st_size and not overwrite and not _receipt(out).exists():
        raise InputError(f"{out} exists already; give --manifest another name, or pass --overwrite.")


def write_manifest(out: Path, text: str) -> None:
    write_text(out, text)
    with suppress(OSError):
        _receipt(out).touch()


def _receipt(path: Path) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(bytes(path.resolve())))
    return cache_folder("facts") / f"{digest.hexdigest()}.written"
