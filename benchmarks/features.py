"""The six features of 60 s of decoded audio, timed beside librosa's own calls and openSMILE's eGeMAPS.

    pip install librosa opensmile
    python benchmarks/features.py [AUDIO]

Without a file it uses a synthetic voice. The three take turns, so that each round's ratios share its conditions.
"""

import argparse
import os
import time

import librosa
import numpy as np
import opensmile

import rbafe
from rbafe.core.corpora import demo

RATE, SECONDS, HOP, ROUNDS = 22050, 60, 1024, 9


def with_librosa(signal):
    """librosa has no cycle-to-cycle jitter, so it gets the far cheaper change of period between frames."""
    mfcc = librosa.feature.mfcc(y=signal, sr=RATE, n_mfcc=64, n_fft=HOP, hop_length=HOP)
    cqt = librosa.amplitude_to_db(np.abs(librosa.cqt(signal, sr=RATE, hop_length=HOP, fmin=55, n_bins=64)))
    pitch = librosa.yin(signal, fmin=60, fmax=600, sr=RATE, frame_length=1536, hop_length=HOP)
    jitter = np.abs(np.diff(1 / pitch, prepend=1 / pitch[0])) * pitch
    deltas = [librosa.feature.delta(mfcc, order=order) for order in (1, 2)]
    return np.stack(np.broadcast_arrays(mfcc, *deltas, cqt, pitch, jitter)).T


def seconds_taken(function, signal):
    time.sleep(0.2)  # The last contender's thread pool may still be spinning.
    start = time.perf_counter()
    function(signal)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("audio", nargs="?", help="a recording, repeated or cut to 60 s")
    if path := parser.parse_args().audio:
        signal = rbafe.load_audio(path, sample_rate=RATE)
    else:
        voice = demo.synthetic_voice(np.random.default_rng(0), 140, 0.3, SECONDS)
        signal = librosa.resample(voice, orig_sr=demo.RATE, target_sr=RATE).astype("float32")
    signal = np.resize(signal, SECONDS * RATE)
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    contenders = {
        "rbafe": lambda signal: rbafe.extract_features(signal, sample_rate=RATE),
        "librosa": with_librosa,
        "openSMILE": lambda signal: smile.process_signal(signal, RATE),
    }
    rounds = np.array([[seconds_taken(each, signal) for each in contenders.values()] for _ in range(1 + ROUNDS)])[1:]
    print(f"{os.cpu_count()} cores, {ROUNDS} rounds after one to warm up: median (least to most)")
    for name, times in zip(contenders, rounds.T, strict=True):
        ratios = times / rounds[:, 0]
        print(
            f"{name:10} {1000 * np.median(times):7.1f} ms  {SECONDS / np.median(times):6.0f}x real time  "
            f"{np.median(ratios):5.1f}x rbafe's time ({ratios.min():.1f} to {ratios.max():.1f})"
        )


if __name__ == "__main__":
    main()
