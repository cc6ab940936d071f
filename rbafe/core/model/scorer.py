"""The whole way from a waveform to an answer, as one Keras model. It is what `model.keras` stores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import keras
from keras import ops

from rbafe.core.backend.loops import Tensor, portable
from rbafe.core.backend.startup import dtype_policy, preserve_global_state
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.network import Network
from rbafe.core.runs.saved import MODEL_FORMAT, SavedRun, damaged

CLOSE, FARTHEST = 1e-3, 0.02  # for 95% of recordings, and for all


@keras.saving.register_keras_serializable(package="rbafe")
class Scorer(keras.Model):
    """{"waveform": (samples,), "text": ()} to `prediction` and, for classes, `probabilities`.

    The networks' answers are averaged. `prediction` is the score, or the index of the class whose probability is
    highest relative to its proportion in training, or to a chosen threshold. `raw` is the answer before
    calibration. A score has `low` and `high`. A model of several speech tasks takes `task`, (1,), and gives the `task`
    that it used and its `weight`.
    """

    def __init__(self, front_end: FrontEnd, networks: Sequence[Network], about: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32", "autocast": False})
        self.front_end, self.networks, self.about = front_end, list(networks), about
        self.task, self.settings = networks[0].task, networks[0].settings
        self.speech_tasks = networks[0].speech_tasks
        self.built = True

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return self.answer(self.front_end(inputs) | ({"task": inputs["task"]} if "task" in inputs else {}))

    def portable(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """The same call with no callback into Python. `predict` and export both trace it, so they break ties alike."""
        with portable():
            return self(inputs)

    def answer(self, features: dict[str, Tensor]) -> dict[str, Tensor]:
        answers = [network.score(features) for network in self.networks]
        final = _mean([network.calibrated(answer) for network, answer in zip(self.networks, answers, strict=True)])
        first = self.networks[0]
        task, outputs = first.task_of(features), {"prediction": final[0]}
        if self.task.classes:
            prior = _mean([network.decision_prior() for network in self.networks])
            outputs = {
                "prediction": ops.argmax(final / prior),
                "probabilities": final,
                "raw": _mean(answers),
                "prior": prior,
            }
        elif first.decision:
            low, high = ops.unstack(_mean([network.decision.interval(final, task) for network in self.networks]), 2)
            outputs |= {"low": low, "high": high}
        if self.speech_tasks:
            outputs |= {"task": task, "weight": _mean([each.linear_path.task_weights[task] for each in self.networks])}
        return outputs

    def get_config(self) -> dict[str, Any]:
        parts = keras.saving.serialize_keras_object({"front_end": self.front_end, "networks": list(self.networks)})
        return {"name": self.name, "format": MODEL_FORMAT, "about": dict(self.about), **parts}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        with dtype_policy("float32"):
            return cls(**keras.saving.deserialize_keras_object({k: v for k, v in config.items() if k != "format"}))


def load_scorer(saved: SavedRun, copy: Path | None = None) -> Scorer:
    """In Keras's safe mode. `copy` is read in place of the run's own file."""
    saved.spec.module("model")  # Importing it registers the model's layers.
    try:
        with preserve_global_state():  # New layers draw from the caller's random numbers.
            return keras.saving.load_model((copy or saved.model).absolute(), compile=False, safe_mode=True)
    except (OSError, ValueError, TypeError, BadZipFile) as error:
        raise damaged(saved.model, error) from error


def _mean(tensors: list[Tensor]) -> Tensor:
    return ops.mean(ops.stack(tensors), axis=0)


def agree(gaps: Sequence[float]) -> bool:
    """Of only a few recordings, one may be beyond CLOSE."""
    return sum(not gap <= CLOSE for gap in gaps) <= max(1, len(gaps) / 20) and all(gap <= FARTHEST for gap in gaps)
