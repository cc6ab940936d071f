"""From a file to the participant's mono signal: decode, cut, mix, check and resample, a block at a time."""

import hashlib
import itertools
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from rbafe.core.audio.decoder import TOO_LONG, Decoder, open_decoder
from rbafe.core.config.limits import MAX_HOURS, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE, MIN_SECONDS
from rbafe.core.data.recording import Source, Span
from rbafe.core.utils.errors import AudioError

JOIN_SECONDS = 0.12  # Digital silence between turns, so that no pitch or jitter frame spans a join.
SILENT_SWING = 2e-4  # From lowest to highest sample: peaks of -80 dBFS, which is above 16-bit dither.
OVERRUN_SECONDS, OVERRUN_SHARE = 2.0, 0.1  # Marks that outlast a file by more than both are not its own.
COMPACT_SECONDS = 3600
CLIPPED_LEVEL = 0.999
ALIGNMENT = 64  # bytes; TensorFlow takes a buffer aligned like this without copying it

Piece = tuple[int, int, np.ndarray]  # the turn's number, the sample rate, the samples


@dataclass(frozen=True)
class AudioInfo:
    """What one pass over a source tells. The rate, codec and channels are the file's own."""

    seconds: float  # of the kept audio, without the joins
    sample_rate: int
    codec: str
    channels: int
    clipped: float  # the proportion of kept samples at full scale
    overrun: float  # seconds by which the marked times outlast the file
    digest: str  # of the kept samples: equal for lossless copies, whatever their format or tags
    tracks: int = 1  # of which the first is read


def load_audio(path: str | os.PathLike[str], *, sample_rate: int = 22050) -> np.ndarray:
    """Any audio or video file as a mono float32 array at `sample_rate`, however short or quiet it is."""
    _check_rate(sample_rate)
    try:
        with open_decoder(Source(Path(path))) as decoder:
            return _gathered(_joined(_mixed(_cut(decoder, None, None)), sample_rate), math.inf)
    except AudioError as error:
        raise AudioError(f"{path}: {error}.") from None


def read_source(source: Source, sample_rate: int, *, compact: bool = False) -> np.ndarray:
    """The source's turns as one mono signal, JOIN_SECONDS apart. Raises AudioError if it cannot be scored.

    With `compact`, one longer than COMPACT_SECONDS comes as float16 at an arbitrary level, in half the memory.
    """
    _check_rate(sample_rate)
    with open_decoder(source) as decoder:
        pieces = _mixed(_cut(decoder, source.channel, source.turns))
        most = COMPACT_SECONDS * sample_rate if compact else math.inf
        return _gathered(_joined(_checked(pieces, source, decoder), sample_rate), most)


def probe_audio(source: Source) -> AudioInfo:
    """Decode a source in constant memory. It raises exactly what `read_source` would."""
    digest = hashlib.sha256()
    seconds = clipped = samples = 0.0

    def count_clipped(pieces: Iterable[Piece]) -> Iterator[Piece]:
        nonlocal clipped, samples
        for piece in pieces:
            clipped += np.count_nonzero(np.abs(piece[2]) >= CLIPPED_LEVEL)
            samples += piece[2].size
            yield piece

    with open_decoder(source) as decoder:
        pieces = _mixed(count_clipped(_cut(decoder, source.channel, source.turns)))
        for _, rate, mono in _checked(pieces, source, decoder):
            digest.update(mono.data)
            seconds += len(mono) / rate
    form = decoder.sample_rate, decoder.codec, decoder.channels
    share, overrun = float(clipped / samples), _overrun(source, decoder)
    return AudioInfo(round(seconds, 6), *form, share, overrun, digest.hexdigest(), decoder.tracks)


def count_tracks(source: Source) -> int:
    with open_decoder(source) as decoder:
        return decoder.tracks


def on_unread_tracks(tracks: int) -> str:
    return f"the file has {tracks} audio tracks, and all but the first are left unread"


def require_usable(signal: np.ndarray, sample_rate: int) -> None:
    """Raise the AudioError that `read_source` would for this mono signal."""
    _check_rate(sample_rate)
    if np.ndim(signal) != 1:
        raise AudioError(f"the signal must be mono, with one axis, but its shape is {np.shape(signal)}")
    swing = float(np.max(signal)) - float(np.min(signal)) if len(signal) else 0.0
    _check(len(signal) / sample_rate, swing)


def resample(signal: np.ndarray, from_rate: int, to_rate: int) -> np.ndarray:
    """A mono signal as float32 at another rate."""
    _check_rate(from_rate)
    _check_rate(to_rate)
    signal = np.ascontiguousarray(signal, dtype=np.float32)
    return signal if from_rate == to_rate else soxr.resample(signal, from_rate, to_rate)


def _cut(decoder: Decoder, channel: int | None, turns: tuple[Span, ...] | None) -> Iterator[Piece]:
    """The wanted channel and turns, as (channels, n) pieces. Decoding stops after the last turn."""
    spans = ((0.0, math.inf),) if turns is None else turns
    if not spans:
        return
    turn = 0
    for time, rate, block in decoder.blocks(skip=spans[0][0]):
        if channel is not None:
            if not 0 <= channel < len(block):
                raise AudioError(f"there is no channel {channel}: the file has {len(block)}, counted from 0")
            block = block[channel : channel + 1]
        offset, length = round(time * rate), block.shape[1]
        while turn < len(spans):
            start, end = (min(edge, 2.0 * MAX_HOURS * 3600) for edge in spans[turn])
            first = round(start * rate) - offset
            last = first + round((end - start) * rate)
            if max(first, 0) < min(last, length):
                yield turn, rate, block[:, max(first, 0) : last]
            if last > length:
                break
            turn += 1
        else:
            return


def _mixed(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The mean of the channels. One wired in opposite phase is turned over first, or it would cancel the speech."""
    products = np.zeros((0, 0))
    for turn, rate, block in pieces:
        if len(block) == 1:
            yield turn, rate, block[0]
            continue
        with np.errstate(all="ignore"):  # Non-finite samples are reported by the check that follows.
            latest = np.einsum("in,jn->ij", block, block).astype(np.float64)
            products = products + latest if products.shape == latest.shape else latest
            energy = products.diagonal()
            loudest = energy.argmax()
            signs = np.where(products[loudest] < -0.5 * np.sqrt(energy * energy[loudest]), -1, 1)
            mono = np.einsum("i,in->n", (signs * signs[0] / len(block)).astype(np.float32), block)
        yield turn, rate, mono


def _checked(pieces: Iterable[Piece], source: Source, decoder: Decoder) -> Iterator[Piece]:
    """Pass mono pieces on, and raise at the end unless they can be scored."""
    seconds, low, high = 0.0, math.inf, -math.inf
    for turn, rate, mono in pieces:
        seconds += len(mono) / rate
        low, high = np.minimum(low, mono.min()), np.maximum(high, mono.max())
        yield turn, rate, mono
    if not seconds and source.turns == ():
        raise AudioError("none of the participant's speech is marked in it")
    if not seconds and source.turns and decoder.position:
        raise AudioError(
            f"the part to keep starts at {source.turns[0][0]:g} s, but the file lasts {decoder.position:.2f} s; "
            "give times in seconds"
        )
    overrun = _overrun(source, decoder)
    if overrun > max(OVERRUN_SECONDS, OVERRUN_SHARE * decoder.position) and not source.may_overrun:
        raise AudioError(
            f"the marked times run to {decoder.position + overrun:g} s, but the file lasts {decoder.position:.2f} s; "
            "give this recording's own times, in seconds (not milliseconds; and Excel saves 0:04 as four minutes)"
        )
    _check(seconds, float(high) - float(low))


def _overrun(source: Source, decoder: Decoder) -> float:
    return max(0.0, last_mark(source.turns or ()) - decoder.position)


def last_mark(turns: Iterable[Span]) -> float:
    return max((edge for turn in turns for edge in turn if math.isfinite(edge)), default=0.0)


def _check(seconds: float, swing: float) -> None:
    if not seconds:
        raise AudioError("the recording is empty")
    if not math.isfinite(swing):
        raise AudioError("the recording has non-finite samples (NaN or infinity)")
    if seconds < MIN_SECONDS - 1e-9:
        shown = math.floor(seconds * 1000) / 1000
        raise AudioError(f"the recording is too short: {shown:g} s, and at least {MIN_SECONDS:g} s is needed")
    if seconds > MAX_HOURS * 3600 + 1e-3:
        raise AudioError(TOO_LONG)
    if swing < SILENT_SWING:
        raise AudioError("the recording is silent")


def _check_rate(rate: int) -> None:
    if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        raise AudioError(f"sample_rate must be {MIN_SAMPLE_RATE}-{MAX_SAMPLE_RATE} Hz, not {rate}")


def _joined(pieces: Iterable[Piece], sample_rate: int) -> Iterator[np.ndarray]:
    """Resample each turn on its own, so that the joins stay exactly zero."""
    previous = None
    for (turn, rate), group in itertools.groupby(pieces, key=lambda piece: piece[:2]):
        if previous not in (None, turn):
            yield np.zeros(round(JOIN_SECONDS * sample_rate), np.float32)
        previous = turn
        yield from _resampled((mono for _, _, mono in group), rate, sample_rate)


def _gathered(blocks: Iterator[np.ndarray], most_in_float32: float) -> np.ndarray:
    """One aligned array. Rounding to float16 adds noise some 70 dB below the sound, far under any feature's floor."""
    buffer, dtype = bytearray(), "float32"  # It grows in place, where joining arrays would need the memory twice.
    for block in blocks:
        buffer += block.data
        if len(buffer) > 4 * most_in_float32:
            so_far = np.frombuffer(buffer, np.float32)
            peak = max(so_far.max(), -so_far.min(), SILENT_SWING)
            buffer, dtype = bytearray(), "float16"
            with np.errstate(invalid="ignore"):  # Non-finite samples are reported when `blocks` ends.
                for part in itertools.chain(np.array_split(so_far, 100), blocks):
                    buffer += np.clip(part / peak, -6e4, 6e4).astype(dtype).data
    size = len(buffer)
    buffer += bytes(ALIGNMENT)
    shift = -np.frombuffer(buffer, np.uint8).ctypes.data % ALIGNMENT
    view = memoryview(buffer)
    view[shift : shift + size] = view[:size]
    return np.frombuffer(view[shift : shift + size], dtype)


def _resampled(blocks: Iterable[np.ndarray], from_rate: int, to_rate: int) -> Iterator[np.ndarray]:
    if from_rate == to_rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(from_rate, to_rate, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)
