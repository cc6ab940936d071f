"""Reading text, and writing files so that none is ever seen half-written."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from rbafe.core.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "gb18030"]


def decode_text(data: bytes, where: str) -> str:
    """The project's one way from bytes to text."""
    # Left to choose among every code page, it misreads the few accents of a short Western file.
    match = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None:
        raise InputError(f"{where} is not a text file; save it as UTF-8 text.")
    return str(match)


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place once the block ends well."""
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")
