"""The whole way from a waveform to an answer, as one Keras model. It is what `model.keras` stores."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from rbafe.core.api.isolation import isolated
from rbafe.core.audio.reading import ALIGNMENT
from rbafe.core.backend import dtype_policy
from rbafe.core.loops import Tensor
from rbafe.core.model.network import FrontEnd, Network
from rbafe.core.model.portable import portable
from rbafe.core.model.saved import MODEL_FORMAT, SavedRun, damaged


@keras.saving.register_keras_serializable(package="rbafe")
class Scorer(keras.Model):
    """{"waveform": (samples,), "text": ()} to `prediction` and, for classes, `probabilities`.

    The networks' answers are averaged. `prediction` is the score, or the index of the class whose probability is
    highest relative to its share among the validation speakers. `raw` is the answer before calibration.
    """

    def __init__(self, front_end: FrontEnd, networks: Sequence[Network], about: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32", "autocast": False})
        self.front_end, self.networks, self.about = front_end, list(networks), about
        self.task, self.settings = networks[0].task, networks[0].settings
        self.built = True

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return self.answer(self.front_end(inputs))

    def portable(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """The same call with no callback into Python. `predict` and export both trace it, so they break ties alike."""
        with portable():
            return self(inputs)

    def answer(self, features: dict[str, Tensor]) -> dict[str, Tensor]:
        answers = [network.score(features) for network in self.networks]
        final = _mean([network.calibrated(answer) for network, answer in zip(self.networks, answers, strict=True)])
        if not self.task.classes:
            return {"prediction": final[0]}
        prior = _mean([network.prior.value for network in self.networks])
        return {"prediction": ops.argmax(final / prior), "probabilities": final, "raw": _mean(answers), "prior": prior}

    def get_config(self) -> dict[str, Any]:
        parts = keras.saving.serialize_keras_object({"front_end": self.front_end, "networks": list(self.networks)})
        return {"name": self.name, "format": MODEL_FORMAT, "about": dict(self.about), **parts}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        with dtype_policy("float32"):
            return cls(**keras.saving.deserialize_keras_object({k: v for k, v in config.items() if k != "format"}))


def load_scorer(saved: SavedRun, copy: Path | None = None) -> Scorer:
    """In Keras's safe mode. `copy` is read in place of the run's own file."""
    saved.family.model()  # Importing it registers the model's layers.
    try:
        with isolated():  # New layers draw from the caller's random numbers.
            return keras.saving.load_model((copy or saved.model).absolute(), compile=False, safe_mode=True)
    except (OSError, ValueError, TypeError, BadZipFile) as error:
        raise damaged(saved.model, error) from error


def _mean(tensors: list[Tensor]) -> Tensor:
    return ops.mean(ops.stack(tensors), axis=0)


def input_signature(dtype: tf.DType | str, *, reads_text: bool) -> dict[str, tf.TensorSpec]:
    text = {"text": tf.TensorSpec([], tf.string, "text")} if reads_text else {}
    return {"waveform": tf.TensorSpec([None], dtype, "waveform"), **text}


def on_waveforms(layer: Any, *, reads_text: bool) -> Callable[[np.ndarray, str | None], dict[str, np.ndarray]]:
    """A front end or a Scorer as a function of one recording, traced once for every length."""

    def graph(dtype: tf.DType) -> Any:
        signature = input_signature(dtype, reads_text=reads_text)
        return tf.function(lambda inputs: layer(inputs), input_signature=[signature], autograph=False)

    graphs = {dtype: graph(dtype) for dtype in (tf.float32, tf.float16)}  # Each is traced on first use.

    def run(waveform: np.ndarray, text: str | None = None) -> dict[str, np.ndarray]:
        inputs = {"waveform": _shared_with_tensorflow(waveform), **({"text": text} if reads_text else {})}
        return {name: np.asarray(value) for name, value in graphs[inputs["waveform"].dtype](inputs).items()}

    return run


def on_features(scorer: Scorer, example: dict[str, np.ndarray]) -> Callable[[dict[str, Any]], dict[str, np.ndarray]]:
    """A Scorer as a function of one recording's cached features, which differ from `example` only in length."""
    signature = {name: tf.TensorSpec([None, *array.shape[1:]], array.dtype) for name, array in example.items()}
    graph = tf.function(scorer.answer, input_signature=[signature], autograph=False)
    return lambda features: {name: np.asarray(value) for name, value in graph(features).items()}


def stacked(answers: Iterable[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Several recordings' answers, as one array for each output."""
    answers = list(answers)
    return {name: np.stack([answer[name] for answer in answers]) for name in answers[0]}


def _shared_with_tensorflow(waveform: np.ndarray) -> Tensor:
    """Decoded audio is aligned so that it need not be copied: an hour of it takes 300 MB."""
    flags = waveform.flags
    if (
        waveform.dtype in (np.float32, np.float16)
        and flags.c_contiguous
        and flags.writeable
        and waveform.ctypes.data % ALIGNMENT == 0
    ):
        return tf.experimental.dlpack.from_dlpack(waveform.__dlpack__())
    return tf.constant(waveform, tf.float32)
