"""Speaking time, pauses, rates and latency, from the models' own speech detector."""

from collections.abc import Callable
from functools import cache

import numpy as np
import tensorflow as tf
from scipy import ndimage
from scipy.signal import butter, find_peaks, sosfilt

from rbafe.core.audio.probing import fingerprint
from rbafe.core.audio.reading import JOIN_SECONDS, read_source
from rbafe.core.data.recording import Recording, Source
from rbafe.core.data.turns import EVERYTHING, Spans, intersect_spans
from rbafe.core.measures.turns import latencies, whole_turns
from rbafe.core.signal import detector
from rbafe.core.signal.voicing import step_length
from rbafe.core.utils.disk_cache import disk_cached

VERSION, RATE = 2, 16000
PER_SECOND = RATE / step_length(RATE)
PAUSE_SECONDS = 0.25
VOWEL_HZ = (400, 1200)  # Nasals and fricatives are weak here, so the level dips between vowels.
SMOOTHING_SECONDS, SYLLABLE_SECONDS = 0.018, 0.08
SYLLABLE_DB, FAINTEST_DB = 3.0, -20.0  # above the dips around it; from the loud vowels


def timing_measures(recording: Recording) -> dict[str, float]:
    turns = whole_turns(recording)
    source = Source(recording.audio.path, recording.audio.member, recording.audio.channel, turns, may_overrun=True)
    key = "timing", VERSION, detector.VERSION, fingerprint(source), recording.interviewer_turns
    return disk_cached(key, lambda: measure_timing(read_source(source, RATE), turns, recording.interviewer_turns))


def measure_timing(signal: np.ndarray, turns: Spans | None = None, interviewer: Spans = ()) -> dict[str, float]:
    """`signal` holds the `turns`, as `read_source` joins them."""
    active, turns = np.asarray(_detector()(signal)) > 0, intersect_spans(turns or EVERYTHING, ((0.0, 1e6),))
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
    syllables, speaking, waits = _syllables(signal, active), talking - sum(pauses), latencies(onsets, interviewer)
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


def _syllables(signal: np.ndarray, active: np.ndarray) -> int:
    band, step = (
        sosfilt(butter(4, VOWEL_HZ, "bandpass", fs=RATE, output="sos").astype("float32"), signal),
        step_length(RATE),
    )
    steps = band[: min(len(band) // step, len(active)) * step].reshape(-1, step)
    amplitude = np.sqrt(np.einsum("ij,ij->i", steps, steps))
    level = 20 * np.log10(ndimage.gaussian_filter1d(amplitude, SMOOTHING_SECONDS * PER_SECOND) + 1e-9)
    faintest = np.quantile(level[active[: len(level)]], 0.9) + FAINTEST_DB
    peaks, _ = find_peaks(level, faintest, distance=SYLLABLE_SECONDS * PER_SECOND, prominence=SYLLABLE_DB)
    return int(active[peaks].sum())


@cache
def _detector() -> Callable[[np.ndarray], tf.Tensor]:
    def detect(waveform: tf.Tensor) -> tf.Tensor:
        return detector.detect_speech(waveform, sample_rate=RATE, trim_db=None, reach=0).active

    return tf.function(detect, input_signature=[tf.TensorSpec([None])], autograph=False)
