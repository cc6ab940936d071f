"""RBA-FE's part of an explanation: the effect of each feature, and the gates' spikes."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbafe.core.explain import explainer
from rbafe.core.explain.words import WordExplainer
from rbafe.core.runs.feature_cache import Features
from rbafe.features import six, summary, summary_format1
from rbafe.layers.lstm import GATES

PAUSES = "rhythm and pauses"
# Each feature's columns in `frames`, and its statistics in `summary`.
FEATURES = {
    "MFCC": (np.r_[six.MFCC], ("mfcc", "shape", "ripple", "tempo")),
    "MFCC delta": (np.r_[six.DELTA], ("delta", "delta_flux")),
    "MFCC delta-delta": (np.r_[six.DELTA2], ("delta2_flux",)),
    "CQT": (np.r_[six.CQT], ("harmonics",)),
    "pitch": (np.r_[six.PITCH], ("pitch", "glide", "periodicity", "loud_periodicity")),
    "jitter": (np.r_[six.JITTER], ("jitter", "loud_jitter")),
    "loudness": (np.r_[0:0], ("loudness",)),
    PAUSES: (np.r_[0:0], ("rhythm", "timing")),
}
SIX_KEYS = ("frames", "summary")
ENCODER = "pretrained encoder"
GATE_WINDOWS = 64


class Explainer(WordExplainer):
    def findings(self) -> dict[str, Any]:
        found = super().findings()
        if not self.settings.uses_audio:
            return found
        strongest = found["time"].iloc[found["time"].effect.abs().argmax()]
        if self.settings.lstm and not self.settings.probe_only:
            found |= self.gates((strongest.start + strongest.end) / 2)
        return found | {"features": self.feature_effects()}

    def feature_effects(self) -> pd.DataFrame:
        names = [name for name, (columns, _) in FEATURES.items() if len(columns) or "summary" in self.means]
        names += [PAUSES] * (self.settings.mask_pauses and PAUSES not in names)
        names += [ENCODER] * bool(self.settings.speech_encoder)
        effects = [self.whole - self.value(self.without([name])) for name in explainer.with_progress(names)]
        table = pd.DataFrame({"feature": names, "effect": effects})
        return table.sort_values("effect", key=abs, ascending=False, ignore_index=True)

    def without(self, names: Iterable[str]) -> Features:
        """The features with these set to their means in training, which tell nothing about this speaker."""
        features = self.features | {key: self.features[key].copy() for key in SIX_KEYS}
        layout = (summary_format1 if self.rescorer.scorer.networks[0].format_1 else summary).LAYOUT
        for name in names:
            if name == ENCODER:
                for key in (key for key in self.means if key.startswith("speech")):
                    features[key] = np.full_like(features[key], self.means[key])
                continue
            columns, statistics = FEATURES[name]
            features["frames"][:, columns] = self.means["frames"][columns]
            for part in (layout[each] for each in statistics if each in layout and "summary" in self.means):
                features["summary"][:, part] = self.means["summary"][part]
            if name == PAUSES:
                features["frames"][:, six.ACTIVE :] = 1
        return features

    @cached_property
    def means(self) -> Features:
        """The training mean of a row of each feature, for those that the networks read."""
        each = [self._means_in(network) for network in self.rescorer.scorer.networks]
        return {key: np.mean([means[key] for means in each], axis=0) for key in each[0]}

    def _means_in(self, network: Any) -> Features:
        means = {"frames": network.mean.numpy()}
        if network.speech_width:
            means["speech"] = network.speech_mix.mean.numpy()
        if path := network.linear_path:
            keys, sizes = zip(*path.sizes, strict=True)
            means |= dict(zip(keys, np.split(path.means(self.speech_task), np.cumsum(sizes)), strict=False))
        return means

    def gates(self, focus: float) -> dict[str, Any]:
        """The first network's firing through the recording, and its spikes in the window nearest to sample `focus`."""
        network, frames = self.rescorer.scorer.networks[0], len(self.features["frames"])
        start, total = self.span[0], int(network.window_count(self.features))
        hop = self.settings.hop
        positions = np.asarray(network.windowing.positions(frames, np.arange(total, dtype="int32")))
        centres = positions[:, 0] + min(network.windowing.span, frames) / 2
        nearest = np.abs(start + centres * hop - focus).argmin()
        numbers = np.unique([nearest, *np.linspace(0, total - 1, GATE_WINDOWS - 1).round()]).astype("int32")

        values = np.abs(network.gate_values(network.windows(self.features, numbers)))
        times = start + positions[numbers, ::2] * hop + six.FRAME / 2  # A step is two frames.

        shares = values.mean(axis=(2, 4))
        at = times if len(numbers) == total else np.broadcast_to(times.mean(axis=1, keepdims=True), times.shape)
        table = pd.DataFrame(shares.reshape(-1, len(GATES)), columns=list(GATES))
        # Windows overlap, and the last one's steps may fall between the others'.
        table = table.groupby(start + (at.ravel() - start) // (2 * six.FRAME) * 2 * six.FRAME + six.FRAME / 2).mean()
        shown = np.searchsorted(numbers, nearest)
        steps = 1 + np.argmax(np.append(np.diff(times[shown]), -1) < 0)  # A short recording is read as a loop.
        return {
            "gates": table.reset_index(names="time"),
            "spikes": values[shown, :steps, 0].transpose(1, 2, 0),
            "spike_times": times[shown, :steps],
        }
