"""What a saved model says about itself, read without importing TensorFlow."""

import json
import os
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbafe.core.config.loading import read_config_file, validate_settings
from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.config.settings import Settings, bare_names
from rbafe.core.data.task import Task
from rbafe.core.runs.folder import CONFIG, MODEL, UNFINISHED
from rbafe.core.text.vocabulary import require_language
from rbafe.core.utils.errors import InputError

MODEL_FORMAT = 2


@dataclass(frozen=True)
class SavedRun:
    spec: ModelSpec
    model: Path
    about: dict[str, Any]
    settings: Settings
    task: Task
    vocabulary: Sequence[str]  # of its text encoder, if it has one


def open_run(spec: ModelSpec, run: str | os.PathLike[str], changes: Mapping[str, Any]) -> SavedRun:
    """`run` is a run's folder or its model.keras. `changes` are to the settings for reading new recordings."""
    path = Path(run) if Path(run).suffix == ".keras" else Path(run, MODEL)
    if not path.is_file():
        unfinished = (path.parent / UNFINISHED).exists()
        advice = "run its train command again to finish it" if unfinished else "give the folder that `train` wrote"
        raise InputError(f"{run} holds no trained model; {advice}.")
    try:
        with zipfile.ZipFile(path) as archive:
            config = json.loads(archive.read("config.json"))["config"]
        if config["format"] > MODEL_FORMAT:
            raise InputError(f"{path} was written by a newer rbafe (format {config['format']}); upgrade to open it.")
        about, network = config["about"], config["networks"][0]["config"]
        settings, task = network["settings"], Task.from_record(network["task"])
        tokenizer = config["front_end"]["config"].get("tokenizer")
        vocabulary = tokenizer["config"]["vocabulary"].split("\n") if tokenizer else []
    except zipfile.BadZipFile, LookupError, TypeError, json.JSONDecodeError:
        raise damaged(path) from None
    if about["family"] != spec.name:
        raise InputError(f"{run} is a run of {about['family']}; open it with {about['family']}, not {spec.name}.")
    folders = _local_folders(spec, path.parent / CONFIG, settings)
    settings = validate_settings(spec, {**spec.settings.in_format_1, **settings, **folders, **changes})
    refuse_changes(changes, allowed=spec.settings.input_settings)
    require_language(vocabulary, changes.get("language"))
    return SavedRun(spec, path, about, settings, task, vocabulary)


def _local_folders(spec: ModelSpec, config: Path, stored: Mapping[str, Any]) -> dict[str, Any]:
    """A model has only the last name of an encoder's or Whisper's folder. Its run's config says where that is."""
    try:
        own = read_config_file(config, spec)
    except OSError, InputError:
        return {}
    names = spec.settings.may_be_folders
    return {name: own[name] for name in names if own.get(name) and bare_names(own[name]) == stored.get(name)}


def refuse_changes(changes: Mapping[str, Any], *, allowed: Sequence[str]) -> None:
    if fixed := sorted(changes.keys() - set(allowed)):
        raise InputError(f'"{fixed[0]}" is fixed once trained; only {", ".join(allowed)} can change.')


def other_sources(sources: Sequence[str], about: Mapping[str, Any]) -> str | None:
    """A remark, if words were written down in another way than those that the model learnt from."""
    if set(sources) <= set(known := about["text_sources"]):
        return None
    return f"words come from {' and '.join(sources)}, but in training from {' and '.join(known)}"


def damaged(path: Path, detail: object = "or is not a model of ours") -> InputError:
    return InputError(f"{path} is damaged ({str(detail)[:200]}); copy it again or train again.")
