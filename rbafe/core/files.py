"""Reading text, and writing files so that none is ever seen half-written."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from rbafe.core.errors import InputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030"]
# CHAT's time and underline marks, and DOS's end of file, would make text look like binary data.
MARKS_AS_SPACES = bytes.maketrans(b"\x01\x02\x15\x1a", b"    ")


def decode_text(data: bytes, where: str) -> str:
    """The project's one way from bytes to text."""
    # Left to choose among every code page, it misreads the few accents of a short Western file.
    found = chardet.detect(data.translate(MARKS_AS_SPACES), include_encodings=ENCODINGS, max_bytes=len(data) + 1)
    if found["encoding"] is None:
        raise InputError(f"{where} is not a text file; save it as UTF-8 text.")
    return data.decode(found["encoding"], errors="replace")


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
