"""Speaking time, pauses, rates and latency, from the models' own speech detector."""

from collections.abc import Callable
from functools import cache

import numpy as np
import tensorflow as tf
from scipy import ndimage
from scipy.signal import find_peaks

from rbafe.core.audio.probing import fingerprint
from rbafe.core.audio.reading import JOIN_SECONDS, read_source
from rbafe.core.data.recording import Recording, Source
from rbafe.core.data.turns import EVERYTHING, Spans, intersect_spans
from rbafe.core.measures.turns import latencies, whole_turns
from rbafe.core.signal import detector
from rbafe.core.signal.framing import Speech
from rbafe.core.signal.voicing import measure_steps, step_length
from rbafe.core.utils.disk_cache import disk_cached

VERSION, RATE = 1, 16000
PER_SECOND = RATE / step_length(RATE)
PAUSE_SECONDS = 0.25
SYLLABLE_SECONDS, SYLLABLE_DB, SMOOTHING_SECONDS = 0.08, 1.0, 0.01


def timing_measures(recording: Recording) -> dict[str, float]:
    turns = whole_turns(recording)
    source = Source(recording.audio.path, recording.audio.member, recording.audio.channel, turns, may_overrun=True)
    key = "timing", VERSION, detector.VERSION, fingerprint(source), recording.interviewer_turns
    return disk_cached(key, lambda: measure_timing(read_source(source, RATE), turns, recording.interviewer_turns))


def measure_timing(signal: np.ndarray, turns: Spans | None = None, interviewer: Spans = ()) -> dict[str, float]:
    """`signal` holds the `turns`, as `read_source` joins them."""
    active, level = (np.asarray(each) for each in _detector()(signal))
    active, turns = active[: len(level)] > 0, intersect_spans(turns or EVERYTHING, ((0.0, 1e6),))
    runs = np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2) / PER_SECOND
    pauses, onsets, talking, offset = [], {}, 0.0, 0.0
    for start, end in turns:
        inside = runs.clip(offset, offset + end - start)
        if len(inside := inside[inside[:, 1] > inside[:, 0]]):
            pauses += [gap for gap in inside[1:, 0] - inside[:-1, 1] if gap >= PAUSE_SECONDS]
            talking += inside[-1, 1] - inside[0, 0]
            onsets[start] = start + inside[0, 0] - offset
        offset += end - start + JOIN_SECONDS
    if not talking:
        return {}
    smooth = ndimage.gaussian_filter1d(level, SMOOTHING_SECONDS * PER_SECOND)
    peaks, _ = find_peaks(smooth, distance=SYLLABLE_SECONDS * PER_SECOND, prominence=SYLLABLE_DB)
    syllables, speaking, waits = int(active[peaks].sum()), talking - sum(pauses), latencies(onsets, interviewer)
    return {
        "talk_s": talking,
        "speech_s": speaking,
        "pause_count": len(pauses),
        **({"pause_mean_s": float(np.mean(pauses))} if pauses else {}),
        "syllable_count": syllables,
        "speech_rate": syllables / talking,
        "articulation_rate": syllables / speaking,
        **({"response_latency_s": float(np.mean(waits))} if waits else {}),
    }


@cache
def _detector() -> Callable[[np.ndarray], tuple[tf.Tensor, tf.Tensor]]:
    def detect(waveform: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        speech = detector.detect_speech(waveform, sample_rate=RATE, trim_db=None, reach=0)
        return speech.active, measure_steps(Speech.whole(waveform), RATE).level[: tf.size(speech.active)]

    return tf.function(detect, input_signature=[tf.TensorSpec([None])], autograph=False)
