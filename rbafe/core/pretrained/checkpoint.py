"""A pretrained model's weights, read from safetensors alone."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy the bfloat16 that some checkpoints hold)
import numpy as np
import safetensors

from rbafe.core.utils.errors import InputError
from rbafe.core.utils.hub import SHARDS, WEIGHTS, find_file, read_json, require_file


class Checkpoint(Mapping[str, np.ndarray]):
    """Tensors in float32, under the names that `rename` gives them. Each is read, and its shard downloaded, on use.

    PyTorch's .bin files are pickles, which can run code, so they are never read.
    """

    def __init__(self, model: str, rename: Callable[[str], str] = str) -> None:
        self._model = model
        if not find_file(model, WEIGHTS) and (index := find_file(model, SHARDS)):
            shards = read_json(index)["weight_map"]
        else:
            with _opened(require_file(model, WEIGHTS)) as file:
                shards = dict.fromkeys(file.keys(), WEIGHTS)
        self._places = {rename(key): (key, Path(shard).name) for key, shard in shards.items()}

    def __getitem__(self, name: str) -> np.ndarray:
        key, shard = self._places[name]
        with _opened(require_file(self._model, shard)) as file:
            return np.asarray(file.get_tensor(key), np.float32)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file
    except safetensors.SafetensorError:
        raise InputError(f"{path} is damaged; delete it and download the model again.") from None
