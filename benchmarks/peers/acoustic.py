"""Acoustic features through openSMILE and librosa."""

import warnings

import librosa
import numpy as np
import opensmile

RATE, HOP = 22050, 1024


def egemaps(path):
    signals = np.load(path)
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    smile(signals[0, :RATE], RATE)
    return lambda: [smile(signal, RATE) for signal in signals]


def from_files(paths):
    warnings.filterwarnings("ignore", "PySoundFile failed|.*audioread")  # for every MP4, which it reads through ffmpeg
    return lambda: [six_features(librosa.load(path, sr=RATE)[0]) for path in paths]


def six_features(signal):
    """(frames, 64, 6). librosa has no cycle-to-cycle jitter, so it gets the far cheaper change between frames."""
    mfcc = librosa.feature.mfcc(y=signal, sr=RATE, n_mfcc=64, n_fft=HOP, hop_length=HOP)
    cqt = librosa.amplitude_to_db(np.abs(librosa.cqt(signal, sr=RATE, hop_length=HOP, fmin=55, n_bins=64)))
    pitch = librosa.yin(signal, fmin=60, fmax=600, sr=RATE, frame_length=1536, hop_length=HOP)
    jitter = np.abs(np.diff(1 / pitch, prepend=1 / pitch[0])) * pitch
    deltas = [librosa.feature.delta(mfcc, order=order) for order in (1, 2)]
    return np.stack(np.broadcast_arrays(mfcc, *deltas, cqt, pitch, jitter), dtype="float32").T
