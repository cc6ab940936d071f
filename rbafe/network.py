"""RBA-FE's network: a T-CNN, attention and a Bi-LSTM with spiking gates."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from rbafe.core.cache import Entry
from rbafe.core.loops import Tensor
from rbafe.core.model.examples import Examples
from rbafe.core.model.linear_path import Part
from rbafe.core.model.network import Network
from rbafe.core.model.scaling import fit_scaling, scaled
from rbafe.core.pretrained import speech
from rbafe.core.task import Task
from rbafe.features import six, summary
from rbafe.layers import TCNN, ARSLIFBiLSTM
from rbafe.layers.augment import Augment
from rbafe.layers.lstm import GATES
from rbafe.settings import RbafeSettings

SAMPLED_CROPS = 512  # enough for means, deviations and firing rates
VOICE = Part("summary", summary.PITCH.start, summary.PERIODICITY.stop)
TIMING = Part("summary", summary.TIMING.start, summary.TIMING.stop)
VIEWS = (
    *speech.VIEWS,
    {speech.MOMENTS: 1.0, TIMING: 0.3},
    {speech.MOMENTS: 1.0, VOICE: 1.0},
    {VOICE: 1.0},
    {Part("summary"): 1.0},
)


@keras.saving.register_keras_serializable(package="rbafe")
class RBAFE(Network):
    settings_type = RbafeSettings
    windows_at_once = 64

    def __init__(self, settings: RbafeSettings, task: Task, *, speech_width: int = 0, **kwargs: Any) -> None:
        """`speech_width` is that of the front end's encoder, if it has one."""
        statistics = {"summary": summary.SIZE, **(speech.statistics_sizes(speech_width) if speech_width else {})}
        super().__init__(settings, task, statistics, VIEWS if speech_width else (), **kwargs)
        self.speech_width = speech_width
        self.width = settings.filters + (settings.speech_units if speech_width else 0)
        self.mean, self.scale = self.fitted("mean", (six.COLUMNS,), 0.0), self.fitted("scale", (six.COLUMNS,), 1.0)
        self.augment = Augment(settings.augmentation)
        self.tcnn = TCNN(settings.filters, segment=settings.segment, bin_stride=settings.bin_stride)
        if speech_width:
            self.speech_mix = speech.LayerMix(speech_width)
            self.speech_dropout = layers.Dropout(settings.speech_dropout)
            self.speech_projection = layers.Dense(settings.speech_units)
        if settings.attention:
            self.attention = layers.MultiHeadAttention(settings.heads, max(self.width // settings.heads, 1))
            self.attention_dropout = layers.Dropout(settings.attention_dropout)
            self.attention_norm = layers.LayerNormalization() if settings.attention_residual else None
        if settings.lstm:
            neuron = settings.model_dump(
                include={"gate", "threshold", "target_rate", "tau_mem", "tau_adapt", "alpha", "beta"}
            )
            self.lstm = ARSLIFBiLSTM(settings.units, **neuron)
        self.lstm_dropout = layers.Dropout(settings.lstm_dropout)
        self.head = layers.Dense(task.outputs, dtype="float32")
        self._build_layers()

    def _build_layers(self) -> None:
        settings = self.settings
        steps = (None, settings.window // 2, self.width)
        self.tcnn.build((None, settings.window, six.BINS, 6))
        if self.speech_width:
            self.speech_projection.build((None, None, self.speech_width))
        if settings.attention:
            self.attention.build(steps, steps)
            if self.attention_norm:
                self.attention_norm.build(steps)
        if settings.lstm:
            self.lstm.build(steps)
        self.head.build((None, settings.units if settings.lstm else self.width))
        self.built = True

    def call(self, windows: dict[str, Tensor], training: bool = False) -> Tensor:
        return self.head(self._summed_up(windows, training))

    def output_layer(self) -> layers.Layer:
        return self.head

    def embed(self, features: dict[str, Tensor]) -> Tensor:
        """What the last layer reads, averaged over a recording's windows."""
        return ops.mean(self.map_windows(lambda windows: self._summed_up(windows, False), features), axis=0)

    def gate_values(self, windows: dict[str, Tensor]) -> Tensor:
        return self.lstm.gate_values(self._attended(windows, False))

    def _summed_up(self, windows: dict[str, Tensor], training: bool) -> Tensor:
        steps = self._attended(windows, training)
        if self.settings.lstm:
            steps = self.lstm(steps, training=training)
        return ops.mean(self.lstm_dropout(steps, training=training), axis=1)

    def _attended(self, windows: dict[str, Tensor], training: bool) -> Tensor:
        if "segment_starts" in windows and not training:
            steps = self._convolved_once(windows["frames"], windows["segment_starts"])
        else:
            steps = self._convolved(windows["frames"], training)
        if self.speech_width:
            heard = self.speech_dropout(self.speech_mix(windows["speech"]), training=training)
            steps = ops.concatenate([steps, self.speech_projection(heard)], axis=2)
        if not self.settings.attention:
            return steps
        attended = self.attention_dropout(self.attention(steps, steps, training=training), training=training)
        return self.attention_norm(steps + attended) if self.attention_norm else attended

    def _convolved(self, frames: Tensor, training: bool) -> Tensor:
        frames = self.augment(scaled(frames, self.mean, self.scale), training=training)
        return self.tcnn(six.channels(frames), training=training)

    def _convolved_once(self, frames: Tensor, segment_starts: Tensor) -> Tensor:
        """The T-CNN sees each segment alone, and one recording's overlapping windows have many in common."""
        _, firsts, places = ops.unique(segment_starts, sorted=False, return_index=True, return_inverse=True)
        segments = ops.take(ops.reshape(frames, (-1, self.settings.segment, six.COLUMNS)), firsts, axis=0)
        steps = ops.take(self._convolved(segments, False), places, axis=0)
        return ops.reshape(steps, (-1, self.settings.window // 2, self.settings.filters))

    def crop(self, entry: Entry, random: np.random.Generator) -> dict[str, np.ndarray]:
        length, window = entry.length("frames"), self.settings.window
        start = random.integers(length - window + 1 if length >= window else length)
        positions = (start + np.arange(window)) % length
        crop = {"frames": entry.take("frames", positions)}
        if self.speech_width:
            crop["speech"] = entry.take("speech", np.minimum(positions[::2] // 2, entry.length("speech") - 1))
        return crop

    def window_count(self, features: dict[str, Tensor]) -> Tensor:
        half = self.settings.window // 2
        return 1 + (self._spare_frames(features) + half - 1) // half

    def windows(self, features: dict[str, Tensor], numbers: Tensor) -> dict[str, Tensor]:
        """Windows overlap by half, and the last ends with the recording. A short recording is repeated."""
        frames, window = features["frames"], self.settings.window
        starts = ops.minimum(numbers * (window // 2), self._spare_frames(features))
        positions = (starts[:, None] + np.arange(window, dtype="int32")) % ops.shape(frames)[0]
        windows = {
            "frames": ops.take(frames, positions, axis=0),
            "segment_starts": positions[:, :: self.settings.segment],
        }
        if self.speech_width:
            steps = ops.minimum(positions[:, ::2] // 2, ops.shape(features["speech"])[0] - 1)
            windows["speech"] = ops.take(features["speech"], steps, axis=0)
        return windows

    def _spare_frames(self, features: dict[str, Tensor]) -> Tensor:
        return ops.maximum(ops.shape(features["frames"])[0] - self.settings.window, 0)

    def adapt(self, train: Examples) -> None:
        super().adapt(train)
        sample = self.sample(train, SAMPLED_CROPS)
        fit_scaling(sample["frames"], self.mean, self.scale)
        if self.speech_width:
            self.speech_mix.adapt(sample["speech"])

    def after_epoch(self) -> dict[str, float]:
        adaptive = self.settings.lstm and self.lstm.neuron.adaptive
        return {"threshold": float(ops.mean(self.lstm.thresholds))} if adaptive else {}

    def inspect(self, validation: Examples) -> dict[str, Any]:
        found = self.speech_mix.record() if self.speech_width else {}
        if self.settings.lstm:
            gates = ops.convert_to_numpy(self.gate_values(self.sample(validation, self.windows_at_once)))
            found["gate_firing"] = dict(zip(GATES, np.abs(gates).mean(axis=(0, 1, 2, 4)).tolist(), strict=True))
        return found

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"speech_width": self.speech_width}
