"""An epoch of RBA-FE in PyTorch, on librosa's features. They are computed in the first epoch and kept in memory."""

from functools import cache

import librosa
import numpy as np
import torch

from benchmarks.peers import acoustic
from benchmarks.peers.rbafe_torch import BATCH, WINDOW, trainer


def epochs(paths, labels, crops, precision):
    _, step = trainer(precision=getattr(torch, precision))
    random, labels = np.random.default_rng(0), torch.tensor(labels)

    @cache
    def features():
        signals = (librosa.effects.trim(librosa.load(path, sr=acoustic.RATE)[0], top_db=30)[0] for path in paths)
        frames = [acoustic.six_features(signal) for signal in signals]
        joined = np.concatenate(frames)
        mean, scale = joined.mean(axis=0), np.maximum(joined.std(axis=0), 1e-3)
        return [torch.from_numpy(np.ascontiguousarray((each - mean) / scale)) for each in frames]

    def crop(frames):
        start = random.integers(len(frames) - WINDOW + 1)
        return frames[start : start + WINDOW]

    def epoch():
        for positions in random.permutation(np.repeat(np.arange(len(paths)), crops)).reshape(-1, BATCH):
            step(torch.stack([crop(features()[position]) for position in positions]), labels[positions]).item()

    return epoch
