"""What `predict` is given, as recordings: files, folders and manifests."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rbafe.core.corpora.manifest import read_manifest
from rbafe.core.corpora.tree import Tree
from rbafe.core.corpora.turns import chat_turns
from rbafe.core.errors import InputError
from rbafe.core.recording import Recording, Source
from rbafe.core.settings import Settings

MEDIA = r".*\.(?:wave?|w64|flac|mp3|m4a|mp4|mov|mkv|avi|og[ga]|opus|webm|aac|aif[fc]?|au|caf|wm[av]|amr|3gp|sph)"
MANIFESTS = (".csv", ".tsv", ".txt", ".xlsx")
TRANSCRIPTS = (".cha", ".CHA", ".txt", ".TXT")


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
    if not (folder.is_dir() and (files := sorted(Tree(folder).paths(MEDIA)))):
        raise InputError(f"{folder} holds no audio or video files; give a folder that does.")
    return files


def lone_file(path: Path, settings: Settings, transcript: Path | None = None) -> Recording:
    """A file with the transcript of the same name beside it, whose CHAT times mark the participant as in training."""
    transcript = transcript or transcript_beside(path)
    recording = Recording(str(path), Source(path), transcript=transcript)
    if not (transcript and transcript.suffix.lower() == ".cha" and settings.participant_only):
        return recording
    try:
        return replace(
            recording, audio=Source(path, turns=chat_turns(transcript, settings.participant or "PAR").participant)
        )
    except InputError as error:
        return replace(recording, problem=str(error).removesuffix("."))


def transcript_beside(audio: Path) -> Path | None:
    candidates = (audio.parent / f"{audio.stem}{suffix}" for suffix in TRANSCRIPTS)
    return next(filter(os.path.isfile, candidates), None)
