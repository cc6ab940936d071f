"""A frozen speech encoder's part of a front end, and the layer through which a network reads it."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor, stack_batches
from rbafe.core.config.settings import RANDOM, Settings
from rbafe.core.model.linear_probe import FeatureGroup
from rbafe.core.model.scaling import fit_scaling, scaled
from rbafe.core.pretrained.transformer import SpeechEncoder, checkpoint_errors
from rbafe.core.pretrained.wav2vec2 import load_wav2vec2
from rbafe.core.pretrained.whisper import load_whisper, random_whisper
from rbafe.core.signal.framing import Speech
from rbafe.core.utils.files import last_part
from rbafe.core.utils.hub import read_config

# By the `model_type` in a checkpoint's config.json.
LOADERS = {"whisper": load_whisper, **dict.fromkeys(["wav2vec2", "hubert", "wavlm"], load_wav2vec2)}

VERSION = 4
STEP = 2048  # samples whose states are averaged for the cache; one step of RBA-FE's Bi-LSTM
STEPS_AT_ONCE = 80  # 10 s. Attention over Whisper's 30 s costs half as much again, and was no more accurate.
LEVEL = 0.05  # the RMS of speech as people record it
DEPTHS = (0.5, 0.75, 1.0)  # that a network reads
COVARIED = 192  # channels of the last layer
SAMPLE_STEPS, SAMPLE_PIECES, SAMPLE_SHARE = 40, 3, 10  # pieces of 5 s: three, or a tenth of a long recording
MOMENTS, COVARIANCE = "speech_moments", "speech_covariance"  # the features of format 1, and the second still


def load_speech_encoder(model: str, depth: float = 1.0) -> SpeechEncoder:
    """From a Hugging Face name or a folder, or a tiny untrained one for "random". See `wav2vec2_depth`."""
    if model == RANDOM:
        return random_whisper()
    config = read_config(model)
    with checkpoint_errors(model, "openai/whisper-tiny"):
        if (kind := config.get("model_type")) not in LOADERS:
            raise ValueError(f"its model_type is {kind}, and not {' or '.join(LOADERS)}")
        return LOADERS[kind](model, config, depth)


def load_speech_encoders(settings: Settings) -> list[SpeechEncoder]:
    return [
        load_speech_encoder(model, settings.wav2vec2_depth) for model in settings.speech_encoders * settings.uses_audio
    ]


def encode(encoders: Sequence[SpeechEncoder], speech: Speech, *, format_1: bool = False) -> dict[str, Tensor]:
    """`speech`, the first encoder's states, (steps, DEPTHS, width) in float16, and what `sources` reads.

    The others give statistics alone, for which a sample of the recording is enough.
    """
    first, total = encoders[0], ops.maximum((speech.end - speech.start + STEP // 2) // STEP, 1)
    upper = np.ceil(np.multiply(DEPTHS, first.depth)).astype("int32")

    def batch(start: Tensor, count: Tensor) -> list[Tensor]:
        means, sums = _encode_steps(first, speech, start, count, total)
        return [ops.take(means, upper, axis=1), sums]

    steps, sums = stack_batches(batch, total, limit=STEPS_AT_ONCE, dtypes=["float16", "float64"])
    steps, moments = ops.reshape(steps, (-1, len(DEPTHS), first.width))[:total], _moments(sums)
    features = {"speech": steps, COVARIANCE: _covariance(steps[:, -1], _spoken(speech, 0, total))}
    if format_1:
        return features | {MOMENTS: ops.reshape(ops.transpose(ops.take(moments, upper, axis=0), (1, 0, 2)), (1, -1))}
    every = [moments, *(_sampled_moments(encoder, speech, total) for encoder in encoders[1:])]
    return features | {f"speech_{number}": ops.reshape(each, (1, -1)) for number, each in enumerate(every)}


def sources(names: Sequence[str], encoders: Sequence[SpeechEncoder]) -> list[FeatureGroup]:
    """The mean and deviation of each depth of each encoder, and the covariance of the first one's last."""
    groups = [
        FeatureGroup(f"{last_part(name)}, layer {depth}", f"speech_{number}", depth * size, (depth + 1) * size)
        for number, (name, encoder) in enumerate(zip(names, encoders, strict=True))
        for size in [2 * encoder.width]
        for depth in range(encoder.depth + 1)
    ]
    return [*groups, FeatureGroup(f"{last_part(names[0])}, covariance", COVARIANCE, 0, _pairs(encoders[0].width))]


def sizes_in_format_1(width: int) -> dict[str, int]:
    return {MOMENTS: 2 * len(DEPTHS) * width, COVARIANCE: _pairs(width)}


def _pairs(width: int) -> int:
    return math.comb(min(COVARIED, width) + 1, 2)


def _encode_steps(
    encoder: SpeechEncoder, speech: Speech, first: Tensor, count: Tensor, total: Tensor
) -> tuple[Tensor, Tensor]:
    """The steps' means, (count, layers, width), and the sums of the states' 0th to 2nd powers, (3, layers, width)."""
    states = encoder(speech.excerpt(first * STEP, count * STEP) * LEVEL)
    joined = ops.concatenate(states, axis=1)
    step_of_state = ops.arange(ops.shape(joined)[0], dtype="int32") * encoder.samples_per_state // STEP
    means = _means_by(step_of_state, joined, count)
    variances = _means_by(step_of_state, ops.square(joined - ops.take(means, step_of_state, 0)), count)
    weights = _spoken(speech, first, count) * ops.cast(first + ops.arange(count, dtype="int32") < total, "float32")
    rounded = ops.cast(ops.cast(means, "float16"), "float64")
    powers = ops.ones_like(rounded), rounded, ops.square(rounded) + ops.cast(variances, "float64")
    sums = ops.stack([ops.sum(power * ops.cast(weights[:, None], "float64"), axis=0) for power in powers])
    return ops.reshape(means, (-1, len(states), encoder.width)), ops.reshape(sums, (3, len(states), encoder.width))


def _sampled_moments(encoder: SpeechEncoder, speech: Speech, total: Tensor) -> Tensor:
    pieces = ops.maximum(total // (SAMPLE_SHARE * SAMPLE_STEPS), SAMPLE_PIECES)
    heard = ops.minimum(pieces * SAMPLE_STEPS, total)

    def piece(start: Tensor, count: Tensor) -> list[Tensor]:
        skipped = (total - heard) * (2 * (start // count) + 1) // (2 * pieces)
        return [_encode_steps(encoder, speech, start + skipped, count, total)[1]]

    return _moments(stack_batches(piece, heard, limit=SAMPLE_STEPS, dtypes=["float64"])[0])


def _spoken(speech: Speech, first: Tensor, count: Tensor) -> Tensor:
    """Pauses hold the room and the microphone, so a step counts by its proportion of speech."""
    return (
        ops.mean(ops.reshape(speech.activity(first * STEP + STEP // 8, 4 * count, STEP // 4), (-1, 4)), axis=1) + 1e-6
    )


def _moments(sums: Tensor) -> Tensor:
    """(layers, 2, width): the mean and the deviation, from each batch's sums."""
    weight, first, second = ops.unstack(ops.sum(sums, axis=0), 3)
    variance = ops.relu(second / weight - ops.square(first / weight))
    return ops.cast(ops.stack([first / weight, ops.sqrt(variance)], axis=1), "float32")


def _covariance(steps: Tensor, weights: Tensor) -> Tensor:
    channels = np.linspace(0, steps.shape[1], min(COVARIED, steps.shape[1]), endpoint=False, dtype="int32")
    chosen, shares = ops.cast(ops.take(steps, channels, axis=1), "float32"), weights[:, None] / ops.sum(weights)
    centred = chosen - ops.sum(chosen * shares, axis=0)
    upper = np.flatnonzero(np.triu(np.ones((len(channels),) * 2))).astype("int32")
    return ops.take(ops.reshape(ops.matmul(ops.transpose(centred), centred * shares), (1, -1)), upper, axis=1)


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
