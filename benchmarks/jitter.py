"""How our jitter ranks recordings, against Praat's local jitter.

pip install praat-parselmouth
python benchmarks/jitter.py FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import parselmouth
from scipy.stats import spearmanr

import rbafe
from rbafe.core.corpora.inputs import media_in

RATE = 22050


def ours(signal):
    pitch, jitter = rbafe.extract_features(signal, sample_rate=RATE)[:, 0, 4:].T
    return jitter[pitch > 0].mean() if pitch.any() else np.nan


def praats(signal):
    pulses = parselmouth.praat.call(parselmouth.Sound(signal, RATE), "To PointProcess (periodic, cc)", 60, 600)
    return parselmouth.praat.call(pulses, "Get jitter (local)", 0, 0, 0.0001, 0.02, 1.3)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="sustained vowels")
    signals = (rbafe.load_audio(path, sample_rate=RATE) for path in media_in(parser.parse_args().folder))
    pairs = np.array([(ours(signal), praats(signal)) for signal in signals])
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    medians = np.median(pairs, axis=0)
    print(f"{len(pairs)} files: Spearman {spearmanr(pairs)[0]:.3f}; median {medians[0]:.2%}, Praat's {medians[1]:.2%}")


if __name__ == "__main__":
    main()
