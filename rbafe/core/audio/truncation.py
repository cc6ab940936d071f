"""Telling that a file was cut short, which FFmpeg passes over in silence."""

import io
from typing import BinaryIO

from av.audio.stream import AudioStream
from av.container import InputContainer

# A program that streams a WAV cannot go back to write its size, and puts zero or about 2 or 4 GiB there.
PLACEHOLDER_SIZES = (range(0x7FFF0000, 0x80010000), range(0xFFFF0000, 2**32))
OGG_HEADER = 27
OGG_LONGEST_PAGE = OGG_HEADER + 255 + 255 * 255


def ends_early(file: BinaryIO) -> bool:
    """Whether a WAV holds fewer bytes than its header promises, or an Ogg file stops inside a page."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    magic = file.read(12)[:4]
    cut = _wav_ends_early(file, size) if magic in (b"RIFF", b"RF64") else magic == b"OggS" and _ogg_is_cut(file, size)
    file.seek(0)
    return cut


def promised_seconds(container: InputContainer, stream: AudioStream) -> float | None:
    """The length that the header states, or None where FFmpeg's figure is only an estimate."""
    kind = container.format.name.split(",")[0]
    if kind == "matroska" and len(container.streams) == 1 and container.duration:
        return container.duration / 1e6 - (container.start_time or 0) / 1e6
    seconds = float((stream.duration or 0) * (stream.time_base or 0))
    # An MP3's length is estimated from its size unless a header gives it, so only a header can promise more bytes.
    is_stated = kind == "mp3" and seconds * (stream.bit_rate or 0) / 8 > 1.01 * (container.size or 0)
    return seconds if is_stated or kind in ("flac", "mov", "aiff") else None


def _wav_ends_early(file: BinaryIO, size: int) -> bool:
    long_size = None
    for _ in range(100):  # A real file has a handful of chunks.
        header = file.read(8)
        name, length, start = header[:4], int.from_bytes(header[4:], "little"), file.tell()
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], "little")
        if name == b"data":
            if long_size is None and any(length in sizes for sizes in PLACEHOLDER_SIZES):
                return False
            # Some programs count their own 44-byte header as data.
            return start + (length if long_size is None else long_size) > size + 44
        file.seek(start + length + length % 2)
    return False


def _ogg_is_cut(file: BinaryIO, size: int) -> bool:
    file.seek(max(0, size - OGG_LONGEST_PAGE))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < OGG_HEADER:
        return True
    body = OGG_HEADER + page[OGG_HEADER - 1]
    return len(page) < body + sum(page[OGG_HEADER:body])
