"""Reading text, and writing files so that none is ever seen half-written."""

import codecs
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath

import chardet

from rbafe.core.utils.errors import InputError

ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258", "cp874", "koi8-r"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949"),
]
# A few accented names read as well in several code pages, and this one is by far the commonest.
PRIORS = {"Windows-1252": 3.0}
CLEAR_LEAD = 1.4  # of the likeliest text over the next
# CHAT's time and underline marks, and DOS's end of file, would make text look like binary data.
MARKS_AS_SPACES = bytes.maketrans(b"\x01\x02\x15\x1a", b"    ")


def decode_text(data: bytes, where: str) -> str:
    """The project's one way from bytes to text."""
    is_wide = b"\0" in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # A table's ASCII would drown the few words that tell.
    telling = (word for word in re.findall(rb"[@-~\x80-\xff]+", b"" if data.isascii() else data) if not word.isascii())
    sample = data.translate(MARKS_AS_SPACES) if is_wide else b" ".join(telling)
    merits: dict[str, float] = {}
    for guess in chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=ENCODINGS, max_bytes=len(sample) + 1
    ):
        with suppress(UnicodeError):
            if name := guess["encoding"]:
                text = data.decode(name)
                merits[text] = max(merits.get(text, 0), guess["confidence"] * PRIORS.get(name, 1))
    if not merits:
        raise InputError(f"{where} is not a text file; save it as UTF-8 text.")
    (text, merit), *others = sorted(merits.items(), key=lambda pair: -pair[1])
    if any(merit < CLEAR_LEAD * rival for _, rival in others):
        raise InputError(f"{where}: its encoding cannot be told from so few special letters; save it as UTF-8 text.")
    return text


def make_private_folder(folder: Path) -> None:
    """Results hold ids beside diagnoses. A folder that is already there keeps its permissions."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


@contextmanager
def atomic_write(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a private, temporary path beside `path`, which takes its place once the block ends well."""
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        partial.touch(0o600)
        yield partial
        if durable:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def last_part(path: str) -> str:
    """A path's own name, whichever system wrote it."""
    return PureWindowsPath(path).name
