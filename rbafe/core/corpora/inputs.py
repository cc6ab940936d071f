"""What a trained model is given, as recordings: files, folders, manifests, pandas tables or arrays."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbafe.core.audio.formats import MEDIA
from rbafe.core.audio.reading import count_tracks, read_source, require_usable, resample
from rbafe.core.config.settings import Settings
from rbafe.core.corpora.chat_turns import timed_turns
from rbafe.core.corpora.dataframes import recordings_in
from rbafe.core.corpora.manifest import read_manifest
from rbafe.core.corpora.tree import FileTree
from rbafe.core.data.recording import Recording, Source
from rbafe.core.data.turns import Turns
from rbafe.core.text.reading import load_chat
from rbafe.core.utils.errors import AudioError, InputError
from rbafe.core.utils.progress import log

MANIFESTS = (".csv", ".tsv", ".txt", ".xlsx")
TRANSCRIPTS = (".cha", ".CHA", ".txt", ".TXT")
BESIDE_AUDIO = {*MANIFESTS, *TRANSCRIPTS, ".rttm", ".textgrid"}


class Waveform(NamedTuple):
    signal: np.ndarray
    sample_rate: int
    name: str = ""


AudioInput = Recording | Waveform


def audio_inputs(audio: Any, sample_rate: int | None, settings: Settings) -> Sequence[AudioInput]:
    if isinstance(audio, pd.DataFrame):
        return recordings_in(audio, settings)
    items: list[Any] = [audio] if isinstance(audio, str | os.PathLike | np.ndarray) else list(audio)
    if not any(isinstance(each, np.ndarray) for each in items):
        return list_recordings(items, settings)
    if sample_rate is None:
        raise InputError("Arrays do not carry their rate; pass sample_rate=.")
    return [Waveform(each, sample_rate) for each in items]


def signal_of(given: AudioInput, sample_rate: int) -> np.ndarray:
    """Raises InputError with the reason alone, if it cannot be scored."""
    if isinstance(given, Waveform):
        require_usable(given.signal, given.sample_rate)
        return resample(given.signal, given.sample_rate, sample_rate)
    if given.problem:
        raise InputError(given.problem)
    return read_source(given.audio, sample_rate, compact=True)


def error_naming(given: AudioInput, error: InputError) -> InputError:
    """The error for one recording, saying which."""
    return InputError(f"{given.name or 'The array'}: {str(error).removesuffix('.')}.")


def list_recordings(inputs: Iterable[str | os.PathLike[str]], settings: Settings) -> list[Recording]:
    """In the order given. A recording that cannot be used keeps its place, with its `problem` set."""
    recordings: list[Recording] = []
    for given in inputs:
        path = Path(given)
        if os.path.isdir(path):  # noqa: PTH112 (Path's raises on an overlong name)
            recordings += [recording_from_file(file, settings) for file in media_in(path)]
        elif path.suffix.lower() in MANIFESTS:
            recordings += read_manifest(path, settings, for_training=False).recordings
        else:
            recordings.append(replace(recording_from_file(path, settings), name=os.fspath(given)))
    return recordings


def media_in(folder: Path) -> list[Path]:
    """At any depth, in the order of their paths."""
    candidates = sorted(path for path in FileTree(folder).files if path.suffix.lower() not in BESIDE_AUDIO)
    is_media = {path: re.fullmatch(MEDIA, path.suffix.lower()) or _holds_audio(path) for path in candidates}
    if others := [path for path in candidates if not is_media[path]]:
        kinds = ", ".join(sorted({path.suffix.lower() or path.name for path in others})[:10])
        log(f"Note: {len(others)} files in {folder} are not in a known audio format, and are passed over ({kinds}).")
    if not any(is_media.values()):
        raise InputError(f"{folder} holds no audio or video files; give a folder that does.")
    return [path for path in candidates if is_media[path]]


def _holds_audio(path: Path) -> bool:
    try:
        return count_tracks(Source(path)) > 0
    except AudioError:
        return False


def recording_from_file(path: Path, settings: Settings, transcript: Path | None = None) -> Recording:
    """A file with the transcript of the same name beside it, whose CHAT times mark the participant as in training."""
    transcript = transcript or transcript_beside(path)
    recording = Recording(str(path), Source(path), transcript=transcript)
    try:
        chat = load_chat(transcript) if settings.participant_only else None
        turns = timed_turns(chat, settings.participant) if chat else Turns()
        return replace(recording, audio=Source(path, turns=turns.participant), turns_of=turns.whose)
    except InputError as error:
        return replace(recording, problem=str(error).removesuffix("."))


def transcript_beside(audio: Path) -> Path | None:
    candidates = (audio.parent / f"{audio.stem}{suffix}" for suffix in TRANSCRIPTS)
    return next(filter(os.path.isfile, candidates), None)
