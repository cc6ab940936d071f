"""What a trained model is given, as recordings: files, folders, manifests, pandas tables or arrays."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbafe.core.audio.formats import MEDIA
from rbafe.core.audio.reading import count_tracks, read_source, require_usable, resample
from rbafe.core.config.settings import Settings
from rbafe.core.corpora.chat_turns import timed_turns
from rbafe.core.corpora.dataframes import recordings_in
from rbafe.core.corpora.manifest import manifest_table, read_manifest
from rbafe.core.corpora.tree import FileTree
from rbafe.core.data.recording import Recording, Source
from rbafe.core.data.turns import Turns
from rbafe.core.text.reading import SUFFIXES, load_timed
from rbafe.core.utils.errors import AudioError, InputError
from rbafe.core.utils.progress import log

MANIFESTS = (".csv", ".tsv", ".txt", ".xlsx")
# A .json or .tsv beside a recording is as often something else.
TRANSCRIPTS = tuple(form for suffix in (".cha", ".eaf", ".vtt", ".srt", ".txt") for form in (suffix, suffix.upper()))
BESIDE_AUDIO = {*MANIFESTS, *TRANSCRIPTS, ".rttm", ".textgrid", ".json"}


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


def recordings_of(audio: Any, settings: Settings) -> Sequence[Recording]:
    """As `audio_inputs`, for work that needs files."""
    return (
        recordings_in(audio, settings)
        if isinstance(audio, pd.DataFrame)
        else list_recordings(paths_in(audio), settings)
    )


def paths_in(audio: Any) -> list[str | os.PathLike[str]]:
    paths = [] if isinstance(audio, pd.DataFrame) else [audio] if isinstance(audio, str | os.PathLike) else list(audio)
    if not all(isinstance(each, str | os.PathLike) for each in paths):
        raise InputError("Give files, folders, manifests or a pandas table; save arrays as files first.")
    return paths


def signal_of(given: AudioInput, sample_rate: int) -> np.ndarray:
    """Raises InputError with the reason alone, if it cannot be scored."""
    if isinstance(given, Waveform):
        require_usable(given.signal, given.sample_rate)
        return resample(given.signal, given.sample_rate, sample_rate)
    if given.problem:
        raise InputError(given.problem)
    if not given.audio.has_sound:
        raise InputError("this model hears the voice, and there is no audio; add a path column")
    return read_source(given.audio, sample_rate, compact=True)


def error_naming(given: AudioInput, error: InputError) -> InputError:
    """The error for one recording, saying which."""
    return InputError(f"{given.name or 'The array'}: {str(error).removesuffix('.')}.")


def list_recordings(inputs: Iterable[str | os.PathLike[str]], settings: Settings) -> list[Recording]:
    """In the order given. A recording that cannot be used keeps its place, with its `problem` set."""
    recordings: list[Recording] = []
    for given in inputs:
        path = Path(given)
        if transcripts := [] if settings.uses_audio else _transcripts_at(path):
            recordings += [Recording(str(each), Source(each, has_sound=False), transcript=each) for each in transcripts]
        elif os.path.isdir(path):  # noqa: PTH112 (Path's raises on an overlong name)
            recordings += [recording_from_file(file, settings) for file in media_in(path)]
        elif path.suffix.lower() in MANIFESTS:
            recordings += read_manifest(path, settings, for_training=False).recordings
        else:
            recordings.append(replace(recording_from_file(path, settings), name=os.fspath(given)))
    return recordings


def _transcripts_at(path: Path) -> list[Path]:
    """The file, unless it is a manifest, or those of a folder that holds no audio."""
    files = FileTree(path).files if os.path.isdir(path) else [path]  # noqa: PTH112
    if any(re.fullmatch(MEDIA, each.suffix.lower()) for each in files):
        return []
    return [each for each in files if each.suffix.lower() in SUFFIXES and not _is_manifest(each)]


def _is_manifest(path: Path) -> bool:
    try:
        rows = manifest_table(path).rows
    except InputError:
        return False
    return any(PurePath(row.cells.get("path") or row.cells.get("transcript", "")).suffix[1:].isalnum() for row in rows)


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
    """A file with the transcript of the same name beside it, whose times mark the participant as in training."""
    transcript = transcript or transcript_beside(path)
    recording = Recording(str(path), Source(path), transcript=transcript)
    try:
        chat = load_timed(transcript) if settings.participant_only else None
        turns = timed_turns(chat, settings.participant) if chat else Turns()
        return replace(recording, audio=Source(path, turns=turns.participant), turns_of=turns.whose)
    except InputError as error:
        return replace(recording, problem=str(error).removesuffix("."))


def transcript_beside(audio: Path) -> Path | None:
    candidates = (audio.parent / f"{audio.stem}{suffix}" for suffix in TRANSCRIPTS)
    return next(filter(os.path.isfile, candidates), None)
