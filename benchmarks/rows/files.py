"""The six features of audio files, decoding and resampling included, beside librosa's own calls."""

import rbafe
from benchmarks.bench import line
from benchmarks.voices import CODECS, write_speech

THREADS = 1  # librosa uses more only in its few matrix products.
FILES, SECONDS, RATE = 3, 60, 44100


def ours(paths):
    return lambda: [rbafe.extract_features(rbafe.load_audio(path)) for path in paths]


def measure(bench):
    for suffix in CODECS:
        paths = [write_speech(bench.folder / f"{seed}{suffix}", SECONDS, RATE, seed) for seed in range(FILES)]
        times = bench.race(bench.ours(ours, paths), bench.peer("acoustic:from_files", paths), rounds=7)
        yield line(
            f"Six features of {FILES} {suffix[1:].upper()} files of {SECONDS} s, one thread", "librosa", *times, "2"
        )
