"""Any audio or video file as blocks of samples, through the FFmpeg that PyAV bundles."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from rbafe.core.audio.archives import read_member
from rbafe.core.audio.formats import PARTLY_SUPPORTED
from rbafe.core.audio.truncation import has_trailing_audio, is_truncated, promised_seconds
from rbafe.core.config.limits import MAX_HOURS, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from rbafe.core.data.recording import Source
from rbafe.core.utils.errors import AudioError, InputError

BLOCK_SAMPLES = 2**16
OPTIONS = {
    # Only formats that hold their own audio: playlists and concat scripts would open other files and URLs.
    "format_whitelist": "wav,w64,aiff,caf,au,nistsphere,flac,wv,ape,mp3,aac,ac3,eac3,amr,ogg,dss,"
    "mov,matroska,avi,asf,flv,mpeg,mpegts",
    "protocol_whitelist": "none",
}
SEEKS_EXACTLY = ("wav", "aiff", "flac", "mp3", "mov", "ogg")
LEAD_IN_SECONDS = 2  # Lossy decoders need some audio to settle after a seek.
LENGTH_TOLERANCE_SECONDS = 0.25  # Headers differ on whether the encoder's padding counts.
GAP_SECONDS = 0.1  # Timestamps wander by less, so a longer jump is time in which nothing was recorded.
CONVERT = "this kind of dictaphone or telephone file cannot be decoded; convert it to WAV with the recorder's software"
OVERLONG = (
    "the file holds more audio than its header says, which would be left unread; export it again, or mend a WAV with "
    "ffmpeg -ignore_length 1 -i OLD.wav NEW.wav"
)
TRUNCATED = "the file is truncated: it holds less audio than its header promises; copy or export it again"
TOO_LONG = f"the recording is too long: the limit is {MAX_HOURS} hours; cut it into shorter files"


@contextmanager
def open_bytes(source: Source) -> Iterator[BinaryIO]:
    """The source's file, or its member of an archive. We open it, so that FFmpeg never sees a name to interpret."""
    try:
        if not source.path.is_file():
            raise AudioError("it is not a file" if source.path.exists() else "the file is missing")
        with source.path.open("rb") if source.member is None else _member(source, source.member) as file:
            yield file
    except OSError as error:
        raise AudioError(f"the file cannot be read ({error.strerror})") from None


def _member(source: Source, name: str) -> BinaryIO:
    try:
        data = read_member(source.path, name)
    except InputError as error:
        raise AudioError(str(error)) from None
    if data is None:
        raise AudioError(f"{name} is missing from the archive")
    return io.BytesIO(data)


@contextmanager
def open_decoder(source: Source) -> Iterator["Decoder"]:
    with open_bytes(source) as file:
        if not (magic := file.read(4)):
            raise AudioError("the file is empty")
        if is_truncated(file):
            raise AudioError(TRUNCATED)
        if has_trailing_audio(file):
            raise AudioError(OVERLONG)
        # FFmpeg searches a WAV's first packets for hidden surround sound, which takes longer than decoding a clip.
        options = {**OPTIONS, "max_probe_packets": "1"} if magic == b"RIFF" else OPTIONS
        try:
            with av.open(file, "r", container_options=options) as container:
                yield Decoder(container)
        except (av.FFmpegError, _UndecodableError) as error:
            if re.search(rf"{PARTLY_SUPPORTED}$", source.member or source.path.name, re.IGNORECASE):
                raise AudioError(CONVERT) from None
            if isinstance(error, AudioError):
                raise
            raise AudioError("the file cannot be decoded: it is damaged, truncated or not audio") from None


class _UndecodableError(AudioError):
    """What may be no fault of the file's, if FFmpeg supports its format only in part."""


class Decoder:
    """The first audio track of an open file."""

    def __init__(self, container: InputContainer) -> None:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise _UndecodableError("the file has no audio track that can be decoded")
        self._container = container
        self._stream = stream = container.streams.audio[0]
        stream.codec_context.thread_count = 1  # Callers decode several files at once.
        self._track_start = float((stream.start_time or 0) * (stream.time_base or 0))
        # Times count from the start of the file, as a player shows them, even if its sound starts after its picture.
        file_start = self._track_start if container.start_time is None else container.start_time / 1e6
        self._origin = file_start if self._track_start - file_start > GAP_SECONDS else self._track_start
        self._promised = promised_seconds(container, stream)
        self._kind = container.format.name.split(",")[0]
        self.codec: str = stream.codec_context.codec.canonical_name
        self.sample_rate: int = stream.codec_context.sample_rate
        self.channels: int = stream.codec_context.layout.nb_channels
        self.tracks = len(container.streams.audio)
        self.position = 0.0  # seconds from the start of the file to the end of the last block
        stated = (container.duration or 0) / 1e6 if self._kind in ("wav", "ogg", "mp3") else self._promised or 0
        if stated > MAX_HOURS * 3600:
            raise AudioError(TOO_LONG)

    @property
    def recorded_rate(self) -> int:
        """Opus always decodes at 48 kHz. Its header has the rate of what was encoded, or 0 (RFC 7845, 5.1)."""
        header = self._stream.codec_context.extradata or b""
        stated = int.from_bytes(header[12:16], "little") if header.startswith(b"OpusHead") else 0
        return stated if MIN_SAMPLE_RATE <= stated < self.sample_rate else self.sample_rate

    def blocks(self, skip: float = 0.0) -> Iterator[tuple[float, int, np.ndarray]]:
        """Yield (start in seconds, sample rate, float32 samples as (channels, n)), from `skip` seconds or earlier.

        Time for which the file has no packets, as in a muted call, comes as silence.
        """
        frames = self._frames()
        if skip > 5 * LEAD_IN_SECONDS and self._kind in SEEKS_EXACTLY and self._stream.time_base:
            end = (self._container.duration or 0) / 1e6
            target = max(0.0, min(skip, end) - LEAD_IN_SECONDS) + self._origin
            self._container.seek(int(target / self._stream.time_base), stream=self._stream)
            for first in itertools.islice(frames, 1):
                self.position = (first.time or 0.0) - self._origin
                frames = itertools.chain([first], frames)
        for rate, samples in _gathered(frames, self._origin + self.position):
            start = self.position
            if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
                raise AudioError(f"the sample rate, {rate} Hz, is outside {MIN_SAMPLE_RATE}-{MAX_SAMPLE_RATE} Hz")
            self.position += samples.shape[1] / rate
            if self.position > MAX_HOURS * 3600 + 1e-3:
                raise AudioError(TOO_LONG)
            yield start, rate, samples

    def _frames(self) -> Iterator[av.AudioFrame]:
        decode = self._stream.codec_context.decode
        packets = damaged = 0
        last_time = self._track_start  # By timestamps, or by count where they run slow: a track may have gaps.
        for packet in self._container.demux(self._stream):
            packets += 1
            try:
                frames = decode(packet)
            except av.InvalidDataError:
                damaged += 1
                continue
            for frame in frames:
                last_time = max(last_time, frame.time or 0.0) + frame.samples / frame.sample_rate
                yield frame
        if self._promised and last_time - self._track_start < self._promised - LENGTH_TOLERANCE_SECONDS:
            raise AudioError(TRUNCATED)
        # Tags and padding in a sound MP3 look like broken frames, and a WAV may end on part of a sample.
        if damaged > {"mp3": 2 + packets // 100, "wav": 1}.get(self._kind, 0):
            raise _UndecodableError("the file is damaged or truncated: part of it cannot be decoded; export it again")


def _gathered(frames: Iterator[av.AudioFrame], time: float) -> Iterator[tuple[int, np.ndarray]]:
    """Join a codec's small frames into large ones, so that NumPy is called seldom. The first is due at `time`."""
    queue = av.AudioFifo()

    def emptied() -> Iterator[tuple[int, np.ndarray]]:
        if block := queue.read():
            yield block.sample_rate, _as_float(block)

    for frame in frames:
        if (gap := (frame.time or 0.0) - time) > GAP_SECONDS:
            yield from emptied()
            for left in range(round(gap * frame.sample_rate), 0, -BLOCK_SAMPLES):
                yield frame.sample_rate, np.zeros((frame.layout.nb_channels, min(left, BLOCK_SAMPLES)), np.float32)
            time += gap
        time += frame.samples / frame.sample_rate
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:  # The rate or the layout changed, as where two MP3s were joined.
            yield from emptied()
            queue = av.AudioFifo()
            queue.write(frame)
        if queue.samples >= BLOCK_SAMPLES:
            yield from emptied()
    yield from emptied()


def _as_float(frame: av.AudioFrame) -> np.ndarray:
    if frame.format.name.startswith("s64"):  # The one sample format that PyAV cannot hand to NumPy.
        raise AudioError("64-bit integer samples cannot be decoded; export it with 16 or 24 bits")
    samples = frame.to_ndarray()
    if not frame.format.is_planar:
        samples = samples.reshape(frame.samples, -1).T
    if samples.dtype.kind == "f":
        return np.ascontiguousarray(samples, dtype=np.float32)
    scaled = np.multiply(samples, np.float32(2.0 ** (1 - frame.format.bits)), dtype=np.float32, order="C")
    return scaled - 1 if samples.dtype.kind == "u" else scaled
