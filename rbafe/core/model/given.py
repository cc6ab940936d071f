"""What a program gives a trained model: files, folders, manifests, pandas tables or arrays."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbafe.core.audio.reading import read_source, resample, usable
from rbafe.core.corpora.frames import recordings_in
from rbafe.core.errors import InputError
from rbafe.core.inputs import list_recordings
from rbafe.core.recording import Recording
from rbafe.core.settings import Settings


class Waveform(NamedTuple):
    signal: np.ndarray
    sample_rate: int
    name: str = ""


Given = Recording | Waveform


def given_recordings(audio: Any, sample_rate: int | None, settings: Settings) -> Sequence[Given]:
    if isinstance(audio, pd.DataFrame):
        return recordings_in(audio, settings)
    items: list[Any] = [audio] if isinstance(audio, str | os.PathLike | np.ndarray) else list(audio)
    if not any(isinstance(each, np.ndarray) for each in items):
        return list_recordings(items, settings)
    if sample_rate is None:
        raise InputError("Arrays do not carry their rate; pass sample_rate=.")
    return [Waveform(each, sample_rate) for each in items]


def signal_of(given: Given, sample_rate: int) -> np.ndarray:
    """Raises InputError with the reason alone, if it cannot be scored."""
    if isinstance(given, Waveform):
        usable(given.signal, given.sample_rate)
        return resample(given.signal, given.sample_rate, sample_rate)
    if given.problem:
        raise InputError(given.problem)
    return read_source(given.audio, sample_rate, compact=True)


def naming(given: Given, error: InputError) -> InputError:
    """The error for one recording, saying which."""
    return InputError(f"{given.name or 'The array'}: {str(error).removesuffix('.')}.")
