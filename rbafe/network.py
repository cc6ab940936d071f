"""RBA-FE's network: a T-CNN, attention and a Bi-LSTM with spiking gates."""

from functools import partial
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.data.task import Task
from rbafe.core.model.examples import Examples
from rbafe.core.model.format1_probes import BlendedPath, LinearPath
from rbafe.core.model.network import Network, weighted_mean
from rbafe.core.model.scaling import fit_scaling, scaled
from rbafe.core.pretrained import speech
from rbafe.core.utils.disk_cache import CacheEntry
from rbafe.features import coefficients, six, summary, summary_format1
from rbafe.gate_monitor import GateMonitor, dead_gate
from rbafe.layers import TCNN, ARSLIFBiLSTM
from rbafe.layers.augment import Augment
from rbafe.layers.auxiliary import AuxiliaryHead
from rbafe.layers.neurons import NEURONS
from rbafe.settings import RbafeSettings
from rbafe.windows import Windowing

SAMPLED_CROPS, WATCHED_CROPS = 512, 16  # enough for means and deviations; for a gate's firing rate
FIRING = "_firing"  # after a gate's name, in an epoch's figures
PAUSE_WEIGHT = 0.02  # not 0, for windows with no speech
COLOURED_COLUMNS = np.isin(np.arange(six.COLUMNS), np.r_[six.MFCC, six.CQT, six.PITCH])


@keras.saving.register_keras_serializable(package="rbafe")
class RBAFE(Network):
    settings_type = RbafeSettings
    windows_at_once = 64

    def __init__(self, settings: RbafeSettings, task: Task, *, speech_width: int = 0, **kwargs: Any) -> None:
        """`speech_width` is that of the front end's first speech encoder, if it has one."""
        super().__init__(settings, task, **kwargs)
        self.speech_width, self.windowing = speech_width, Windowing(settings)
        self.width = settings.filters + (settings.speech_units if speech_width else 0)
        self.mean, self.scale = self.fitted("mean", (six.COLUMNS,), 0.0), self.fitted("scale", (six.COLUMNS,), 1.0)
        self.augment = Augment(
            settings.augmentation, COLOURED_COLUMNS if settings.bin_stride else coefficients.COLOURED
        )
        self.tcnn = TCNN(settings.filters, segment=settings.segment, bin_stride=settings.bin_stride)
        if speech_width:
            self.speech_mix = speech.LayerMix(speech_width)
            self.speech_dropout = layers.Dropout(settings.speech_dropout)
            self.speech_projection = layers.Dense(settings.speech_units)
        if settings.attention:
            key_width = max(self.width // settings.heads, 1)
            self.attention = layers.MultiHeadAttention(settings.heads, key_width, dropout=settings.attention_dropout)
            self.attention_norm = layers.LayerNormalization() if settings.attention_residual else None
        if settings.lstm:
            spikes = bool(NEURONS[settings.gate].states)
            self.lstm = ARSLIFBiLSTM(
                settings.units, gate=settings.gate, threshold=settings.threshold, start_open=spikes, **settings.neuron
            )
            self.monitor = GateMonitor(self.lstm, self._lstm_inputs)
        self.lstm_dropout = layers.Dropout(settings.lstm_dropout)
        self.head = layers.Dense(task.outputs, dtype="float32")
        self._build_layers()

    def _build_layers(self) -> None:
        settings = self.settings
        steps = (None, settings.window // 2, self.width)
        self.tcnn.build((None, settings.window, *((six.BINS, 6) if settings.bin_stride else (1, coefficients.SIZE))))
        if self.speech_width:
            self.speech_projection.build((None, None, self.speech_width))
        if settings.attention:
            self.attention.build(steps, steps)
            if self.attention_norm:
                self.attention_norm.build(steps)
        if settings.lstm:
            self.lstm.build(steps)
        pooled = (settings.units if settings.lstm else self.width) * (1 + settings.pool_deviation)
        self.head.build((None, pooled))
        if settings.auxiliary_weight:
            self.auxiliary_head = AuxiliaryHead(pooled, summary.PACE.stop, settings.auxiliary_weight)
        self.built = True

    def call(self, windows: dict[str, Tensor], training: bool = False) -> Tensor:
        pooled = self._pooled_steps(windows, training)
        if training and "statistics" in windows:
            self.auxiliary_head(pooled, windows["statistics"])
        return self.head(pooled)

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None, training: bool = True
    ) -> Tensor:
        loss = super().compute_loss(x, y, y_pred, sample_weight, training)
        return loss + self.auxiliary_head.take_loss() if training and self.settings.auxiliary_weight else loss

    def output_layer(self) -> layers.Layer:
        return self.head

    def embed(self, features: dict[str, Tensor]) -> Tensor:
        """The steps' mean, as the last layer reads it, averaged over a recording's windows."""
        pooled = weighted_mean(*self.weighted_windows(lambda windows: self._pooled_steps(windows, False), features))
        return ops.split(pooled, 1 + self.settings.pool_deviation)[0]

    def gate_values(self, windows: dict[str, Tensor]) -> Tensor:
        return self.lstm.gate_values(self._lstm_inputs(windows))

    def _lstm_inputs(self, windows: dict[str, Tensor]) -> Tensor:
        return self._attended(self._steps(windows, False), False)

    def _pooled_steps(self, windows: dict[str, Tensor], training: bool) -> Tensor:
        steps = self._attended(self._steps(windows, training), training)
        steps = ops.cast(self.lstm(steps, training=training) if self.settings.lstm else steps, "float32")
        weights = self._step_weights(windows["frames"])
        weights /= ops.sum(weights, axis=1, keepdims=True)
        mean = ops.sum(ops.cast(self.lstm_dropout(steps, training=training), "float32") * weights, axis=1)
        if not self.settings.pool_deviation:
            return mean
        # Without dropout, which would add to the deviation in training alone.
        centred = steps - ops.sum(steps * weights, axis=1, keepdims=True)
        return ops.concatenate([mean, ops.sqrt(ops.sum(ops.square(centred) * weights, axis=1) + 1e-4)], axis=1)

    def _attended(self, steps: Tensor, training: bool) -> Tensor:
        if not self.settings.attention:
            return steps
        attended = self.attention(steps, steps, training=training)
        return self.attention_norm(steps + attended) if self.attention_norm else attended

    def _steps(self, windows: dict[str, Tensor], training: bool) -> Tensor:
        if "segment_starts" in windows and not training:
            steps = self._convolved_once(windows["frames"], windows["segment_starts"])
        else:
            steps = self._convolved(windows["frames"], training)
        if not self.speech_width:
            return steps
        encoded = self.speech_dropout(self.speech_mix(windows["speech"]), training=training)
        encoded *= ops.cast(self._step_weights(windows["frames"]), encoded.dtype)
        return ops.concatenate([steps, self.speech_projection(encoded)], axis=2)

    def _convolved(self, frames: Tensor, training: bool) -> Tensor:
        inputs = scaled(frames[..., : six.COLUMNS], self.mean, self.scale)
        if not self.settings.bin_stride:
            segments = (ops.reshape(each, (-1, self.settings.segment, each.shape[2])) for each in (frames, inputs))
            inputs = ops.reshape(coefficients.coefficients(*segments), (-1, frames.shape[1], coefficients.SIZE))
        inputs = self.augment(inputs, training=training)
        if self.settings.mask_pauses:
            inputs *= ops.cast(frames[..., six.ACTIVE :], "float32")
        return self.tcnn(six.channels(inputs) if self.settings.bin_stride else inputs[:, :, None], training=training)

    def _convolved_once(self, frames: Tensor, segment_starts: Tensor) -> Tensor:
        """The T-CNN sees each segment alone, and one recording's overlapping windows have many in common."""
        _, firsts, places = ops.unique(segment_starts, sorted=False, return_index=True, return_inverse=True)
        segments = ops.take(ops.reshape(frames, (-1, self.settings.segment, frames.shape[2])), firsts, axis=0)
        steps = ops.take(self._convolved(segments, False), places, axis=0)
        return ops.reshape(steps, (-1, self.settings.window // 2, self.settings.filters))

    def _step_weights(self, frames: Tensor) -> Tensor:
        """(batch, steps, 1)"""
        if not self.settings.mask_pauses:
            return ops.ones_like(frames[:, ::2, :1], "float32")
        active = ops.cast(frames[..., six.ACTIVE :], "float32")
        return ops.maximum((active[:, ::2] + active[:, 1::2]) / 2, PAUSE_WEIGHT)

    def window_weights(self, windows: dict[str, Tensor]) -> Tensor:
        return ops.mean(self._step_weights(windows["frames"]), axis=1)

    def crop(self, entry: CacheEntry, random: np.random.Generator) -> dict[str, np.ndarray]:
        positions = self.windowing.random(entry.length("frames"), random)
        crop = {"frames": entry.take("frames", positions)}
        if self.settings.auxiliary_weight:
            crop["statistics"] = entry.array("summary")[0, : summary.PACE.stop]
        if self.speech_width:
            steps = positions[::2] * self.settings.hop // speech.STEP
            crop["speech"] = entry.take("speech", np.minimum(steps, entry.length("speech") - 1))
        return crop

    def window_count(self, features: dict[str, Tensor]) -> Tensor:
        return self.windowing.count(ops.shape(features["frames"])[0])

    def windows(self, features: dict[str, Tensor], numbers: Tensor) -> dict[str, Tensor]:
        positions = self.windowing.positions(ops.shape(features["frames"])[0], numbers)
        windows = {
            "frames": ops.take(features["frames"], positions, axis=0),
            "segment_starts": positions[:, :: self.settings.segment],
        }
        if self.speech_width:
            steps = positions[:, ::2] // (speech.STEP // self.settings.hop)
            steps = ops.minimum(steps, ops.shape(features["speech"])[0] - 1)
            windows["speech"] = ops.take(features["speech"], steps, axis=0)
        return windows

    def adapt(self, train: Examples) -> None:
        super().adapt(train)
        sample = self.sample(train, SAMPLED_CROPS)
        frames = sample["frames"]
        if self.settings.mask_pauses and frames[..., six.ACTIVE].any():
            frames = frames[frames[..., six.ACTIVE] > 0]
        fit_scaling(frames[..., : six.COLUMNS], self.mean, self.scale)
        if self.settings.auxiliary_weight:
            self.auxiliary_head.adapt(sample["statistics"])
        if self.speech_width:
            self.speech_mix.adapt(sample["speech"])

    def reestimate(self, train: Examples) -> None:
        """The thresholds adapted to currents with the attention's dropout, which prediction does not have."""
        if self.settings.lstm and self.lstm.neuron.adaptive and self.settings.attention:
            steps = self._steps(self.sample(train, self.windows_at_once), False)
            self.monitor.match_firing(self._attended(steps, False), self._attended(steps, True))

    def after_epoch(self, train: Examples) -> dict[str, float]:
        if not (self.settings.lstm and self.lstm.neuron.states):
            return {}
        figures = {gate + FIRING: rate for gate, rate in self._gate_firing(train, WATCHED_CROPS).items()}
        return figures | ({"threshold": float(ops.mean(self.lstm.thresholds))} if self.lstm.neuron.adaptive else {})

    def epoch_problem(self, epoch: dict[str, float]) -> str | None:
        return dead_gate({name.removesuffix(FIRING): rate for name, rate in epoch.items() if name.endswith(FIRING)})

    def inspect(self, validation: Examples) -> dict[str, Any]:
        found = self.speech_mix.record() if self.speech_width else {}
        if self.settings.lstm:
            found["gate_firing"] = self._gate_firing(validation, self.windows_at_once)
        return found

    def _gate_firing(self, examples: Examples, crops: int) -> dict[str, float]:
        return self.monitor.firing(self.sample(examples, crops))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"speech_width": self.speech_width}

    @classmethod
    def from_config(cls, config: dict[str, Any], **further: Any) -> "RBAFE":
        if "sources" in config:
            return super().from_config(config)
        width, outputs = config.get("speech_width"), len(config["task"]["classes"]) or 1
        sizes = {"summary": summary_format1.SIZE} | (speech.sizes_in_format_1(width) if width else {})
        return super().from_config(config, format_1_probe=partial(BlendedPath if width else LinearPath, outputs, sizes))
