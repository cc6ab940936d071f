"""The two pretrained models: pyannote's segmentation, and Resemblyzer's speaker encoder."""

import hashlib
import importlib.metadata
import importlib.util
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from rbafe.core.utils.disk_cache import file_state
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.hub import require_file

RATE = 16000
SEGMENTATION = "onnx-community/pyannote-segmentation-3.0"
OWN_FILES = "segmentation.onnx", "embedding.onnx"
# The segmentation's seven classes: nobody, each of three voices, and each pair of them.
POWERSET = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], "float32")
WINDOW, HOP, BANDS, UNITS = 400, 160, 40, 256  # Resemblyzer's
LEVEL = 10 ** (-30 / 20)
# Resemblyzer's checkpoint is a pickle, and never loaded. Its digest is checked, and the numbers read where they lie.
CHECKPOINT_SHA256 = "39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e"
OFFSETS = {
    "lstm.weight_ih_l0": 269883, "lstm.weight_hh_l0": 433723, "lstm.bias_ih_l0": 5676603, "lstm.bias_hh_l0": 5680699,
    "lstm.weight_ih_l1": 1482299, "lstm.weight_hh_l1": 2530875, "lstm.bias_ih_l1": 5684795, "lstm.bias_hh_l1": 5688891,
    "lstm.weight_ih_l2": 3579451, "lstm.weight_hh_l2": 4628027, "lstm.bias_ih_l2": 5692987, "lstm.bias_hh_l2": 5697083,
    "linear.weight": 7731, "linear.bias": 6699,
}  # fmt: skip


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("onnxruntime", "resemblyzer", "torch"))


class Models:
    """Each is loaded on first use, and works on one thread. A `folder` may hold another model for either."""

    def __init__(self, folder: Path | None = None) -> None:
        if not is_installed():
            raise InputError('Finding who speaks needs an extra; install it with pip install ".[diarize]".')
        self._own = {name: folder / name for name in OWN_FILES if folder and (folder / name).is_file()}
        if folder and not self._own:
            raise InputError(f"{folder} holds neither {' nor '.join(OWN_FILES)}; see docs/interviews.md.")
        self.identity = [file_state(path) for path in self._own.values()]

    def segment(self, samples: np.ndarray) -> np.ndarray:
        """(frames, classes): the probability of each row of POWERSET. The voices' numbers hold for this call alone."""
        return np.exp(_run(self._segmentation, samples[None, None])[0])

    def embed(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        """A row with a length of 1 for each piece of speech."""
        pieces = [piece * (LEVEL / (piece.std() + 1e-9)) for piece in pieces]
        if "embedding.onnx" in self._own:
            rows = np.concatenate([_run(self._own_embedding, piece[None]) for piece in pieces])
        else:
            rows = self._resemblyzer(pieces)
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)

    def _resemblyzer(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        import torch

        layers, filters = self._speaker_encoder
        window = np.hanning(WINDOW + 1)[:-1].astype("float32")
        frames = (sliding_window_view(np.pad(piece, WINDOW // 2), WINDOW)[::HOP] for piece in pieces)
        mels = [torch.from_numpy(np.square(np.abs(fft.rfft(each * window))) @ filters) for each in frames]
        with torch.inference_mode():
            states = layers["lstm"](torch.nn.utils.rnn.pad_sequence(mels, batch_first=True))[0]
            last = states[torch.arange(len(mels)), [len(mel) - 1 for mel in mels]]
            return layers["linear"](last).relu().numpy()

    @cached_property
    def _speaker_encoder(self) -> tuple[Any, np.ndarray]:
        import librosa
        import torch

        layers = torch.nn.ModuleDict(
            {"lstm": torch.nn.LSTM(BANDS, UNITS, 3, batch_first=True), "linear": torch.nn.Linear(UNITS, UNITS)}
        )
        stored = _resemblyzer_file()
        for name, weight in layers.state_dict().items():
            values = np.frombuffer(stored, "<f4", weight.numel(), OFFSETS[name])
            weight.copy_(torch.tensor(values.astype("float32")).view_as(weight))
        return layers, librosa.filters.mel(sr=RATE, n_fft=WINDOW, n_mels=BANDS).T

    @cached_property
    def _segmentation(self) -> Any:
        return _session(self._own.get("segmentation.onnx") or require_file(SEGMENTATION, "onnx/model.onnx"))

    @cached_property
    def _own_embedding(self) -> Any:
        return _session(self._own["embedding.onnx"])


def _resemblyzer_file() -> bytes:
    stored = importlib.metadata.distribution("resemblyzer").locate_file("resemblyzer/pretrained.pt").read_bytes()
    if hashlib.sha256(stored).hexdigest() != CHECKPOINT_SHA256:
        raise InputError("Resemblyzer's weights are not those of its version 0.1.4; install that version again.")
    return stored


def _session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors have no common class.
        raise InputError(f"{path} is not an ONNX model that can be run; export or download it again.") from error


def _run(session: Any, samples: np.ndarray) -> np.ndarray:
    try:
        return session.run(None, {session.get_inputs()[0].name: samples.astype("float32")})[0]
    except Exception as error:
        raise InputError(f"A model does not take samples of shape {samples.shape}; see docs/interviews.md.") from error
