"""Telling that a file is shorter or longer than its header says, which FFmpeg passes over in silence."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO, Literal

from av.audio.stream import AudioStream
from av.container import InputContainer

# A program that streams a WAV cannot go back to write its size, and puts zero or about 2 or 4 GiB there.
PLACEHOLDER_SIZES = (range(0x7FFF0000, 0x80010000), range(0xFFFF0000, 2**32))
BYTE_ORDERS: dict[bytes, Literal["little", "big"]] = {b"RIFF": "little", b"RF64": "little", b"FORM": "big"}
MOST_STRAY_BYTES = 4096
OGG_HEADER = 27
OGG_LONGEST_PAGE = OGG_HEADER + 255 + 255 * 255


def is_truncated(file: BinaryIO) -> bool:
    """Whether a WAV holds fewer bytes than its header promises, or an Ogg file stops inside a page."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    magic = file.read(12)[:4]
    # Some programs count their own 44-byte header as data.
    cut = (_end_of_audio(file, magic) or 0) > size + 44 or (magic == b"OggS" and _ogg_is_cut(file, size))
    file.seek(0)
    return cut


def has_trailing_audio(file: BinaryIO) -> bool:
    """Whether a WAV or AIFF has samples past its stated end, as after a recorder's crash or where two were joined."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    magic = file.read(12)[:4]
    is_longer = False
    if (end := _end_of_audio(file, magic)) is not None:
        # Not all programs pad a chunk of odd length.
        is_longer = all(_is_audio(file, start, size, magic) for start in {end, end + end % 2})
    file.seek(0)
    return is_longer


def promised_seconds(container: InputContainer, stream: AudioStream) -> float | None:
    """The length that the header states, or None where FFmpeg's figure is only an estimate."""
    kind = container.format.name.split(",")[0]
    if kind == "matroska" and len(container.streams) == 1 and container.duration:
        return container.duration / 1e6 - (container.start_time or 0) / 1e6
    seconds = float((stream.duration or 0) * (stream.time_base or 0))
    # An MP3's length is estimated from its size unless a header gives it, so only a header can promise more bytes.
    is_stated = kind == "mp3" and seconds * (stream.codec_context.bit_rate or 0) / 8 > 1.01 * (container.size or 0)
    return seconds if is_stated or kind in ("flac", "mov", "aiff") else None


def _chunks(file: BinaryIO, magic: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, start and length, from the file's position on."""
    for _ in range(100):  # A real file has a handful.
        header = file.read(8)
        start, length = file.tell(), int.from_bytes(header[4:], BYTE_ORDERS[magic])
        yield header[:4], start, length
        file.seek(start + length + length % 2)


def _end_of_audio(file: BinaryIO, magic: bytes) -> int | None:
    """None if the header does not say."""
    long_size = None
    for name, start, length in _chunks(file, magic) if magic in BYTE_ORDERS else ():
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], "little")
        if name in (b"data", b"SSND"):
            is_placeholder = long_size is None and (not length or any(length in sizes for sizes in PLACEHOLDER_SIZES))
            return None if is_placeholder else start + (length if long_size is None else long_size)
    return None


def _is_audio(file: BinaryIO, position: int, size: int, magic: bytes) -> bool:
    """Whether what follows is anything but further chunks, tags or padding."""
    file.seek(position)
    for name, start, length in _chunks(file, magic):
        if size - start <= MOST_STRAY_BYTES or name.startswith((b"ID3", b"APET")):
            return False
        if name in (magic, b"data") or not re.fullmatch(rb"[\w ]{4}", name) or start + length > size:
            return any(block.strip(b"\0") for block in iter(lambda: file.read(2**20), b""))
    return False


def _ogg_is_cut(file: BinaryIO, size: int) -> bool:
    file.seek(max(0, size - OGG_LONGEST_PAGE))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < OGG_HEADER:
        return True
    body = OGG_HEADER + page[OGG_HEADER - 1]
    return len(page) < body + sum(page[OGG_HEADER:body])
