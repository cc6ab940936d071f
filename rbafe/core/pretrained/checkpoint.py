"""A pretrained model's weights, read from safetensors alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import ml_dtypes  # noqa: F401  (teaches NumPy the bfloat16 that some checkpoints hold)
import numpy as np
import safetensors.numpy

from rbafe.core.utils.errors import InputError
from rbafe.core.utils.hub import WEIGHTS, require_file

Checkpoints = dict[Path, dict[str, np.ndarray]]

_kept: ContextVar[Checkpoints] = ContextVar("checkpoints")


@contextmanager
def caching_weights(checkpoints: Checkpoints) -> Iterator[None]:
    """Inside the block, `read_weights` reads a file only if it is not in `checkpoints` yet, and adds it."""
    token = _kept.set(checkpoints)
    try:
        yield
    finally:
        _kept.reset(token)


def read_weights(model: str) -> dict[str, np.ndarray]:
    """Every tensor, in float32. PyTorch's .bin files are pickles, which can run code, so they are never read."""
    path, kept = require_file(model, WEIGHTS), _kept.get({})
    if path not in kept:
        kept[path] = _read_weights(path)
    return dict(kept[path])


def _read_weights(path: Path) -> dict[str, np.ndarray]:
    try:
        return {key: np.asarray(value, np.float32) for key, value in safetensors.numpy.load_file(path).items()}
    except safetensors.SafetensorError:
        raise InputError(f"{path} is damaged; delete it and download the model again.") from None
