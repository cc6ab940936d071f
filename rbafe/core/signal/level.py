"""Trimming and level by loudness alone: for `extract_features`, which takes any signal, and for models of format 1."""

from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.activity import is_active
from rbafe.core.signal.framing import Speech, map_chunks

TRIM_HOP = 512  # librosa's frames for trimming: four blocks of this length


def trim_by_loudness(waveform: Tensor, *, trim_db: float | None) -> Speech:
    """Trim as `librosa.effects.trim` does, and scale so that the active speech has an RMS of 1.

    Trailing zeros are trimmed too, so padding a recording changes nothing. A constant offset, which cheap converters
    and 8-bit files have, does not count as sound.
    """
    whole = Speech.whole(waveform)
    blocks = map_chunks(
        lambda chunk, _: ops.var(ops.reshape(chunk.samples[TRIM_HOP:], (-1, TRIM_HOP)), axis=1),
        whole,
        hop=TRIM_HOP,
        margin=TRIM_HOP,
    )
    padded = ops.pad(blocks, [[2, 1]])
    frames = (padded[:-3] + padded[1:-2] + padded[2:-1] + padded[3:]) / 4
    loudest = ops.max(frames)

    active = ops.cast(is_active(blocks, loudest), "float32")
    gain = ops.rsqrt(ops.maximum(ops.sum(blocks * active) / ops.sum(active), 1e-30))
    if trim_db is None:
        return whole._replace(gain=gain)

    kept = is_active(frames, loudest, trim_db)
    index = ops.arange(ops.shape(frames)[0], dtype="int32")
    start = ops.min(ops.where(kept, index, ops.shape(frames)[0])) * TRIM_HOP
    end = (ops.max(ops.where(kept, index, 0)) + 1) * TRIM_HOP
    tail = whole.excerpt(end - 4 * TRIM_HOP, 8 * TRIM_HOP)
    last_sound = end - 4 * TRIM_HOP + ops.max(ops.where(tail != 0, ops.arange(1, 8 * TRIM_HOP + 1, dtype="int32"), 0))
    return Speech(waveform, start, ops.maximum(ops.minimum(end, last_sound), start), gain)
