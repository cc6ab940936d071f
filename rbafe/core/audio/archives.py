"""Reading one file out of a zip or tar archive. Nothing is ever extracted to disk."""

import tarfile
import zipfile
import zlib
from pathlib import Path

from rbafe.core.config.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_MEMBERS, MAX_MEMBER_BYTES
from rbafe.core.utils.errors import InputError

# RuntimeError is how zipfile reports a password or an unknown compression.
ARCHIVE_ERRORS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError)


def read_member(archive: Path, name: str, *, limit: int = MAX_MEMBER_BYTES) -> bytes | None:
    """The first file called `name`, in any case and any folder of the archive; None if there is none.

    An error gives the reason alone, and the caller says where.
    """
    try:
        return (_from_zip if archive.suffix.lower() == ".zip" else _from_tar)(archive, name, limit)
    except ARCHIVE_ERRORS:
        raise InputError("the archive is damaged, truncated or encrypted; download it again") from None


def _from_zip(archive: Path, name: str, limit: int) -> bytes | None:
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            if _is_called(member.filename, name):
                _check_size(member.file_size, limit)
                with opened.open(member) as file:
                    return file.read(member.file_size + 1)  # Bounded, whatever the stream really holds.
    return None


def _from_tar(archive: Path, name: str, limit: int) -> bytes | None:
    with tarfile.open(archive) as opened:
        for count, member in enumerate(opened, 1):
            if count > MAX_ARCHIVE_MEMBERS:
                raise InputError(f"the archive holds over {MAX_ARCHIVE_MEMBERS:,} files, the limit; unpack it first")
            _check_size(member.offset_data + member.size, MAX_ARCHIVE_BYTES)
            if member.isfile() and _is_called(member.name, name) and (file := opened.extractfile(member)):
                _check_size(member.size, limit)
                return file.read()
    return None


def _is_called(path: str, name: str) -> bool:
    return f"/{path}".replace("\\", "/").lower().endswith(f"/{name.lower()}")


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"the archive expands past the limit of {limit // 2**20:,} MiB; unpack it first")
