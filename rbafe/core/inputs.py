"""What `predict` is given, as recordings: files, folders and manifests."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rbafe.core.audio.formats import MEDIA
from rbafe.core.audio.reading import count_tracks
from rbafe.core.corpora.chat_turns import timed_turns
from rbafe.core.corpora.manifest import read_manifest
from rbafe.core.corpora.tree import Tree
from rbafe.core.corpora.turns import Turns
from rbafe.core.errors import AudioError, InputError
from rbafe.core.progress import tell
from rbafe.core.recording import Recording, Source
from rbafe.core.settings import Settings
from rbafe.core.text.reading import load_chat

MANIFESTS = (".csv", ".tsv", ".txt", ".xlsx")
TRANSCRIPTS = (".cha", ".CHA", ".txt", ".TXT")
BESIDE_AUDIO = {*MANIFESTS, *TRANSCRIPTS, ".rttm", ".textgrid"}


def list_recordings(inputs: Iterable[str | os.PathLike[str]], settings: Settings) -> list[Recording]:
    """In the order given. A recording that cannot be used keeps its place, with its `problem` set."""
    recordings: list[Recording] = []
    for given in inputs:
        path = Path(given)
        if os.path.isdir(path):  # noqa: PTH112 (Path's raises on an overlong name)
            recordings += [lone_file(file, settings) for file in media_in(path)]
        elif path.suffix.lower() in MANIFESTS:
            recordings += read_manifest(path, settings, for_training=False).recordings
        else:
            recordings.append(replace(lone_file(path, settings), name=os.fspath(given)))
    return recordings


def media_in(folder: Path) -> list[Path]:
    """At any depth, in the order of their paths."""
    candidates = sorted(path for path in Tree(folder).files if path.suffix.lower() not in BESIDE_AUDIO)
    is_media = {path: re.fullmatch(MEDIA, path.suffix.lower()) or _holds_audio(path) for path in candidates}
    if others := [path for path in candidates if not is_media[path]]:
        kinds = ", ".join(sorted({path.suffix.lower() or path.name for path in others})[:10])
        tell(f"Note: {len(others)} files in {folder} are not in a known audio format, and are passed over ({kinds}).")
    if not any(is_media.values()):
        raise InputError(f"{folder} holds no audio or video files; give a folder that does.")
    return [path for path in candidates if is_media[path]]


def _holds_audio(path: Path) -> bool:
    try:
        return count_tracks(Source(path)) > 0
    except AudioError:
        return False


def lone_file(path: Path, settings: Settings, transcript: Path | None = None) -> Recording:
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
