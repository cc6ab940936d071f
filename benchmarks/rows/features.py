"""The six features of decoded samples, beside openSMILE's eGeMAPS."""

import numpy as np

import rbafe
from benchmarks.bench import line
from benchmarks.voices import speech

THREADS = 1  # openSMILE can use no more on one signal.
RATE = 22050
CASES = {"20 clips of 3 s": (20, 3, 5), "60 s": (1, 60, 5), "1 hour": (1, 3600, 1)}  # signals, seconds, rounds


def ours(path):
    signals = np.load(path)
    rbafe.extract_features(signals[0, :RATE], sample_rate=RATE)
    return lambda: [rbafe.extract_features(signal, sample_rate=RATE) for signal in signals]


def measure(bench):
    path = bench.folder / "signals.npy"
    for title, (signals, seconds, rounds) in CASES.items():
        np.save(path, [speech(seconds, RATE, seed) for seed in range(signals)])
        times = bench.race(bench.ours(ours, path), bench.peer("acoustic:egemaps", path), rounds=rounds, warm_up=0)
        yield line(f"Six features of {title}, one thread", "openSMILE eGeMAPS", *times, "20")
