"""RBA-FE: six features, a T-CNN, attention and a Bi-LSTM with spiking gates."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from rbafe.core.cache import Entry
from rbafe.core.loops import Tensor
from rbafe.core.model.network import Examples, FrontEnd, Network
from rbafe.core.signal.level import find_speech
from rbafe.core.task import Task
from rbafe.features import six, summary
from rbafe.layers import TCNN, ARSLIFBiLSTM
from rbafe.layers.augment import Augment
from rbafe.layers.lstm import GATES
from rbafe.settings import RbafeSettings

FEATURES_VERSION = 5
SAMPLED_CROPS = 512  # enough for means, deviations and firing rates
OUTLIER = 6.0  # standard deviations


@keras.saving.register_keras_serializable(package="rbafe")
class AcousticFrontEnd(FrontEnd):
    """A waveform to `frames`, (frames, six.COLUMNS) in float16, and their `summary`, (1, summary.SIZE)."""

    def __init__(self, *, sample_rate: int, trim_db: float | None, name: str | None = None) -> None:
        super().__init__(name)
        self.sample_rate, self.trim_db = sample_rate, trim_db
        self.six_features = six.SixFeatures(sample_rate=sample_rate)
        self.built = True

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        frames = self.six_features.analyse(find_speech(inputs["waveform"], trim_db=self.trim_db), "float16")
        return {"frames": frames, "summary": summary.summarise(frames, self.sample_rate)[None]}

    def describe(self) -> object:
        return FEATURES_VERSION, self.sample_rate, self.trim_db

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "sample_rate": self.sample_rate, "trim_db": self.trim_db}


@keras.saving.register_keras_serializable(package="rbafe")
class RBAFE(Network):
    settings_type = RbafeSettings
    windows_at_once = 64

    def __init__(self, settings: RbafeSettings, task: Task, **kwargs: Any) -> None:
        super().__init__(settings, task, {"summary": summary.SIZE}, **kwargs)
        self.mean, self.scale = self.fitted("mean", (six.COLUMNS,), 0.0), self.fitted("scale", (six.COLUMNS,), 1.0)
        self.augment = Augment(settings.augmentation)
        self.tcnn = TCNN(settings.filters, segment=settings.segment, bin_stride=settings.bin_stride)
        if settings.attention:
            self.attention = layers.MultiHeadAttention(settings.heads, max(settings.filters // settings.heads, 1))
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
        steps = (None, settings.window // 2, settings.filters)
        self.tcnn.build((None, settings.window, six.BINS, 6))
        if settings.attention:
            self.attention.build(steps, steps)
            if self.attention_norm:
                self.attention_norm.build(steps)
        if settings.lstm:
            self.lstm.build(steps)
        self.head.build((None, settings.units if settings.lstm else settings.filters))
        self.built = True

    def call(self, windows: dict[str, Tensor], training: bool = False) -> Tensor:
        steps = self._attended(windows["frames"], training)
        if self.settings.lstm:
            steps = self.lstm(steps, training=training)
        return self.head(ops.mean(self.lstm_dropout(steps, training=training), axis=1))

    def _attended(self, frames: Tensor, training: bool) -> Tensor:
        scaled = ops.clip((ops.cast(frames, "float32") - self.mean) / self.scale, -OUTLIER, OUTLIER)
        steps = self.tcnn(six.channels(self.augment(scaled, training=training)), training=training)
        if not self.settings.attention:
            return steps
        attended = self.attention_dropout(self.attention(steps, steps, training=training), training=training)
        return self.attention_norm(steps + attended) if self.attention_norm else attended

    def crop(self, entry: Entry, random: np.random.Generator) -> dict[str, np.ndarray]:
        length, window = entry.length("frames"), self.settings.window
        if length >= window:
            start = int(random.integers(length - window + 1))
            return {"frames": entry.rows("frames", start, start + window)}
        return {"frames": entry.array("frames")[(random.integers(length) + np.arange(window)) % length]}

    def window_count(self, features: dict[str, Tensor]) -> Tensor:
        half = self.settings.window // 2
        return 1 + (self._spare_frames(features) + half - 1) // half

    def windows(self, features: dict[str, Tensor], numbers: Tensor) -> dict[str, Tensor]:
        """Windows overlap by half, and the last ends with the recording. A short recording is repeated."""
        frames, window = features["frames"], self.settings.window
        starts = ops.minimum(numbers * (window // 2), self._spare_frames(features))
        positions = (starts[:, None] + np.arange(window, dtype="int32")) % ops.shape(frames)[0]
        return {"frames": ops.take(frames, positions, axis=0)}

    def _spare_frames(self, features: dict[str, Tensor]) -> Tensor:
        return ops.maximum(ops.shape(features["frames"])[0] - self.settings.window, 0)

    def adapt(self, train: Examples) -> None:
        super().adapt(train)
        frames = self._sample(train).reshape(-1, six.COLUMNS).astype("float32")
        self.mean.assign(frames.mean(axis=0))
        self.scale.assign(np.maximum(frames.std(axis=0), 1e-3))

    def after_epoch(self) -> dict[str, float]:
        adaptive = self.settings.lstm and self.lstm.neuron.adaptive
        return {"threshold": float(ops.mean(self.lstm.thresholds))} if adaptive else {}

    def inspect(self, validation: Examples) -> dict[str, Any]:
        if not self.settings.lstm:
            return {}
        frames = self._sample(validation)[: self.windows_at_once]
        gates = ops.convert_to_numpy(self.lstm.gate_values(self._attended(frames, training=False)))
        return {"gate_firing": dict(zip(GATES, np.abs(gates).mean(axis=(0, 1, 2, 4)).tolist(), strict=True))}

    def _sample(self, examples: Examples) -> np.ndarray:
        random = np.random.default_rng(0)
        positions = np.resize(random.permutation(len(examples.entries)), SAMPLED_CROPS)
        return np.stack([self.crop(examples.entries[position], random)["frames"] for position in positions.tolist()])


def build_front_end(settings: RbafeSettings) -> FrontEnd:
    return AcousticFrontEnd(sample_rate=settings.sample_rate, trim_db=settings.trim_db)


def build_network(settings: RbafeSettings, task: Task, front_end: FrontEnd) -> Network:
    return RBAFE(settings, task)
