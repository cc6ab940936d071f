"""Pitch, voice quality and formants, from Praat itself."""

import importlib.metadata
import importlib.util
from typing import Any

import numpy as np

from rbafe.core.audio.decoder import open_decoder
from rbafe.core.audio.probing import fingerprint
from rbafe.core.audio.reading import read_source
from rbafe.core.data.recording import Source
from rbafe.core.utils.disk_cache import disk_cached

VERSION = 1
COLUMNS = (
    "f0_mean_hz",
    "f0_sd_semitones",
    "jitter_local",
    "shimmer_local",
    "hnr_db",
    "cpps_db",
    "f1_hz",
    "f2_hz",
    "f3_hz",
)
FLOOR_HZ, CEILING_HZ = 75, 600
PERIODS = 0, 0, 0.0001, 0.02, 1.3  # the whole time; the shortest and longest period; their largest ratio
AMPLITUDE_RATIO = 1.6
CEPSTROGRAM = 60, 0.002, 5000, 50
CPPS = False, 0.01, 0.001, 60, 330, 0.05, "Parabolic", 0.001, 0, "Straight", "Robust"
LOW_VOICE_HZ, FORMANT_CEILINGS = 165, (5000, 5500)
PIECE_SECONDS = 120  # Praat would hold gigabytes for an hour.
LEAST_FRAMES = 5


def is_installed() -> bool:
    return importlib.util.find_spec("parselmouth") is not None


def cached_voice_measures(source: Source) -> dict[str, float]:
    def measure() -> dict[str, float]:
        with open_decoder(source) as decoder:
            rate = decoder.recorded_rate
        return voice_measures(read_source(source, rate), rate)

    return disk_cached(
        ("voice", VERSION, importlib.metadata.version("praat-parselmouth"), fingerprint(source)), measure
    )


def voice_measures(signal: np.ndarray, sample_rate: int) -> dict[str, float]:
    """Nothing, if nothing is voiced. A long recording's pieces count by their voiced time."""
    pieces = np.array_split(signal, -(-len(signal) // (PIECE_SECONDS * sample_rate)))
    found = list(filter(None, (_of_piece(piece, sample_rate) for piece in pieces)))
    if not found:
        return {}
    hertz = np.concatenate([pitches for pitches, _ in found])
    others = np.ma.average(np.ma.masked_invalid([row for _, row in found]), 0, [len(pitches) for pitches, _ in found])
    values = hertz.mean(), np.std(12 * np.log2(hertz), ddof=1), *np.ma.filled(others, np.nan)
    return {name: float(value) for name, value in zip(COLUMNS, values, strict=True) if np.isfinite(value)}


def _of_piece(signal: np.ndarray, sample_rate: int) -> tuple[np.ndarray, list[float]] | None:
    """The voiced frames' pitches, and the other measures."""
    from parselmouth import Sound
    from parselmouth.praat import call

    sound = Sound(signal.astype(float), sample_rate)
    pitch = sound.to_pitch(pitch_floor=FLOOR_HZ, pitch_ceiling=CEILING_HZ)
    hertz = pitch.selected_array["frequency"]
    if np.count_nonzero(hertz) < LEAST_FRAMES:
        return None
    pulses = call([sound, pitch], "To PointProcess (cc)")
    return hertz[hertz > 0], [
        call(pulses, "Get jitter (local)", *PERIODS),
        call([sound, pulses], "Get shimmer (local)", *PERIODS, AMPLITUDE_RATIO),
        call(sound.to_harmonicity_cc(minimum_pitch=FLOOR_HZ), "Get mean", 0, 0),
        call(call(sound, "To PowerCepstrogram", *CEPSTROGRAM), "Get CPPS", *CPPS),
        *_formants(sound, pitch.xs()[hertz > 0], is_high=bool(np.median(hertz[hertz > 0]) > LOW_VOICE_HZ)),
    ]


def _formants(sound: Any, times: np.ndarray, *, is_high: bool) -> list[float]:
    """Their medians over the voiced frames. Praat needs five formants to fit below the highest frequency."""
    if sound.sampling_frequency / 2 < FORMANT_CEILINGS[is_high]:
        return [np.nan] * 3
    formants = sound.to_formant_burg(time_step=0.01, maximum_formant=FORMANT_CEILINGS[is_high])
    tracks = np.ma.masked_invalid(
        [[formants.get_value_at_time(number, time) for time in times] for number in (1, 2, 3)]
    )
    return np.ma.median(tracks, axis=1).filled(np.nan).tolist()
