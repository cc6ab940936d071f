"""A pretrained model's files. `model` is a folder or a Hugging Face name."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import errors as hub_errors

from rbafe.core.utils.errors import InputError

CONFIG, WEIGHTS, SHARDS = "config.json", "model.safetensors", "model.safetensors.index.json"


def find_file(model: str, name: str) -> Path | None:
    """One of the model's files, downloaded on first use, or None if the model has no such file."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder / name if (folder / name).is_file() else None
    try:
        if cached := _cached(model, name):  # A file seen once needs no network again.
            return cached
        return Path(huggingface_hub.hf_hub_download(model, name))
    except hub_errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # A dropped download raises whatever the HTTP library does.
        refusal = error.__cause__
        if isinstance(refusal, hub_errors.HfHubHTTPError) and refusal.response.status_code == 404:
            return None  # a mirror's way to say so, without the hub's own error header
        if isinstance(error, hub_errors.LocalEntryNotFoundError) and name != CONFIG and _cached_weights(model):
            return None  # With no network, a snapshot that has its weights is taken as it is.
        raise InputError(
            f'The model "{model}" is not a folder, and its {name} could not be downloaded from Hugging Face; '
            "check the name and the network and try again, or give a folder that holds the model."
        ) from error


def revision_of(model: str) -> str | None:
    """The hub's commit that the weights are from, which names their folder. None for a folder of the user's."""
    with suppress(hub_errors.HFValidationError):
        if not Path(model).expanduser().is_dir() and (weights := _cached_weights(model)):
            return weights.parent.name
    return None


def _cached_weights(model: str) -> Path | None:
    return _cached(model, WEIGHTS) or _cached(model, SHARDS)


def _cached(model: str, name: str) -> Path | None:
    """The cache also remembers what the hub once lacked, which may have changed."""
    found = huggingface_hub.try_to_load_from_cache(model, name)
    return Path(found) if isinstance(found, str) else None


def require_file(model: str, name: str) -> Path:
    path = find_file(model, name)
    if path is None:
        raise InputError(f'The model "{model}" has no {name}; choose a Hugging Face model or folder that has one.')
    return path


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except ValueError, TypeError:
        raise InputError(f"{path} is damaged; delete it and download the model again.") from None


def read_config(model: str) -> dict[str, Any]:
    return read_json(require_file(model, CONFIG))
