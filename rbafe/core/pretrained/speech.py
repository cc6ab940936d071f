"""A frozen speech encoder's part of a front end, and the layer through which a network reads it."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor, map_in_batches
from rbafe.core.config.settings import RANDOM
from rbafe.core.model.linear_probe import FeatureGroup
from rbafe.core.model.scaling import fit_scaling, scaled
from rbafe.core.pretrained.transformer import SpeechEncoder, checkpoint_errors
from rbafe.core.pretrained.whisper import load_whisper, random_whisper
from rbafe.core.signal.framing import Speech
from rbafe.core.utils.hub import read_config

LOADERS = {"whisper": load_whisper}  # by the `model_type` in a checkpoint's config.json

VERSION = 3
STEP = 2048  # samples whose states are averaged for the cache; one step of RBA-FE's Bi-LSTM
STEPS_AT_ONCE = 80  # 10 s. Attention over Whisper's 30 s costs half as much again, and was no more accurate.
LEVEL = 0.05  # the RMS of speech as people record it
DEPTHS = (0.5, 0.75, 1.0)  # The layers below these mostly hear the microphone.
COVARIED = 192  # channels of the last layer

MOMENTS, COVARIANCE = FeatureGroup("speech_moments"), FeatureGroup("speech_covariance")
VIEWS = ({MOMENTS: 1.0}, {MOMENTS: 0.25, COVARIANCE: 0.75})


def load_speech_encoder(model: str) -> SpeechEncoder:
    """From a Hugging Face name or a folder, or a tiny untrained one for "random"."""
    if model == RANDOM:
        return random_whisper()
    config = read_config(model)
    with checkpoint_errors(model, "openai/whisper-tiny"):
        if (kind := config.get("model_type")) not in LOADERS:
            raise ValueError(f"its model_type is {kind}, and not {' or '.join(LOADERS)}")
        return LOADERS[kind](model, config)


def encode(encoder: SpeechEncoder, speech: Speech) -> dict[str, Tensor]:
    """`speech`, (steps, layers, width) in float16, and the statistics that `statistics_sizes` names."""

    def steps(first: Tensor, count: Tensor) -> Tensor:
        states = encoder(speech.excerpt(first * STEP, count * STEP) * LEVEL)
        chosen = ops.concatenate([states[int(np.ceil(depth * encoder.depth))] for depth in DEPTHS], axis=1)
        step_of_state = ops.arange(ops.shape(chosen)[0], dtype="int32") * encoder.samples_per_state // STEP
        means = _means_by(step_of_state, chosen, count)
        spreads = ops.sqrt(_means_by(step_of_state, ops.square(chosen - ops.take(means, step_of_state, 0)), count))
        return ops.reshape(ops.stack([means, spreads], axis=1), (-1, 2, len(DEPTHS), encoder.width))

    total = ops.maximum((speech.end - speech.start + STEP // 2) // STEP, 1)
    stored = map_in_batches(steps, total, limit=STEPS_AT_ONCE, dtype="float16")
    means, spreads = (ops.cast(stored[:, index], "float32") for index in range(2))
    # Pauses hold the room and the microphone, so a step counts by its proportion of speech.
    spoken = ops.mean(ops.reshape(speech.activity(STEP // 8, 4 * total, STEP // 4), (-1, 4)), axis=1) + 1e-6
    shares = (spoken / ops.sum(spoken))[:, None, None]
    mean = ops.sum(means * shares, axis=0)
    deviation = ops.sqrt(ops.sum((ops.square(means - mean) + ops.square(spreads)) * shares, axis=0))
    channels = np.linspace(0, encoder.width, min(COVARIED, encoder.width), endpoint=False, dtype="int32")
    centred = ops.take(means[:, -1] - mean[-1], channels, axis=1)
    covariance = ops.matmul(ops.transpose(centred), centred * shares[:, 0])
    upper = np.flatnonzero(np.triu(np.ones((len(channels),) * 2))).astype("int32")
    return {
        "speech": stored[:, 0],
        MOMENTS.name: ops.reshape(ops.stack([mean, deviation]), (1, -1)),
        COVARIANCE.name: ops.take(ops.reshape(covariance, (1, -1)), upper, axis=1),
    }


def statistics_sizes(width: int) -> dict[str, int]:
    channels = min(COVARIED, width)
    return {MOMENTS.name: 2 * len(DEPTHS) * width, COVARIANCE.name: channels * (channels + 1) // 2}


def _means_by(groups: Tensor, rows: Tensor, count: Tensor) -> Tensor:
    return ops.segment_sum(rows, groups, count) / ops.segment_sum(ops.ones_like(rows[:, :1]), groups, count)


class LayerMix(keras.layers.Layer):
    """(..., layers, width) to (..., width): each layer standardised, then all averaged with learnt shares."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.logits = self.add_weight((len(DEPTHS), 1), "zeros", name="logits")
        self.mean = self.add_weight((len(DEPTHS), width), "zeros", trainable=False, name="mean")
        self.scale = self.add_weight((len(DEPTHS), width), "ones", trainable=False, name="scale")
        self.built = True

    def adapt(self, sample: np.ndarray) -> None:
        fit_scaling(sample, self.mean, self.scale)

    def shares(self) -> Tensor:
        # Adam moves a weight by about its learning rate, so over a few hundred steps bare logits would stay put.
        return ops.softmax(10 * self.logits, axis=0)

    def record(self) -> dict[str, Any]:
        return {"layer_shares": ops.convert_to_numpy(self.shares())[:, 0].tolist()}

    def call(self, states: Tensor) -> Tensor:
        return ops.sum(scaled(states, self.mean, self.scale) * self.shares(), axis=-2)
