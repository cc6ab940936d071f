"""Synthetic speech to work on, so that the benchmarks need no corpus."""

from functools import cache

import av
import numpy as np

from rbafe.core.audio import synthetic
from rbafe.core.audio.reading import resample

CODECS = {".wav": "pcm_s16le", ".mp3": "mp3"}


def speech(seconds, rate, seed=0):
    """Half a minute of one voice over and over, from a starting point that makes each seed's unlike the others."""
    return np.resize(np.roll(_voice(rate), 9973 * seed), seconds * rate)


def write_speech(path, seconds, rate, seed=0):
    """A mono file in the format of its suffix."""
    frame = av.AudioFrame.from_ndarray(speech(seconds, rate, seed)[None], "flt", "mono")
    frame.sample_rate = rate
    with av.open(path, "w") as file:
        stream = file.add_stream(CODECS[path.suffix], rate, layout="mono")
        file.mux(stream.encode(frame) + stream.encode())
    return path


@cache
def _voice(rate):
    return resample(synthetic.synthetic_voice(np.random.default_rng(0), 140, 0.3, 30), synthetic.RATE, rate)
