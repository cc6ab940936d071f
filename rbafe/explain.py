"""RBA-FE's part of an explanation: the effect of each feature, and the gates' spikes."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbafe.core.cache import Features
from rbafe.core.explain import explainer
from rbafe.features import six, summary
from rbafe.layers.lstm import GATES

# Each feature's columns in `frames` and in `summary`. The last two reach the answer through the linear path alone.
COLUMNS = {
    "MFCC": (np.r_[six.MFCC], np.r_[summary.MFCC, summary.SHAPE]),
    "MFCC delta": (np.r_[six.DELTA], np.r_[summary.DELTA]),
    "MFCC delta-delta": (np.r_[six.DELTA2], np.r_[0:0]),
    "CQT": (np.r_[six.CQT], np.r_[summary.HARMONICS]),
    "pitch": (np.r_[six.PITCH], np.r_[summary.PITCH, summary.PERIODICITY]),
    "jitter": (np.r_[six.JITTER], np.r_[summary.JITTER]),
    "loudness": (np.r_[0:0], np.r_[summary.LOUDNESS]),
    "rhythm and pauses": (np.r_[0:0], np.r_[summary.RHYTHM, summary.TIMING]),
}
SIX_KEYS = ("frames", "summary")
ENCODER = "pretrained encoder"  # all other keys
GATE_WINDOWS = 64


class Explainer(explainer.Explainer):
    def findings(self) -> dict[str, Any]:
        time = self.time()
        strongest = time.iloc[time.effect.abs().argmax()]
        gates = self.gates((strongest.start + strongest.end) / 2) if self.settings.lstm else {}
        return {"time": time, "features": self.feature_effects(), **gates}

    def feature_effects(self) -> pd.DataFrame:
        names = [name for name, (columns, _) in COLUMNS.items() if len(columns) or "summary" in self.means]
        names += [ENCODER] * bool(self.features.keys() - set(SIX_KEYS))
        effects = [self.whole - self.value(self.without([name])) for name in explainer.counted(names)]
        table = pd.DataFrame({"feature": names, "effect": effects})
        return table.sort_values("effect", key=abs, ascending=False, ignore_index=True)

    def without(self, names: Iterable[str]) -> Features:
        """The features with these set to their means in training, which tell nothing about this speaker."""
        features = self.features | {key: self.features[key].copy() for key in SIX_KEYS}
        for name in names:
            if name == ENCODER:
                for key in self.means.keys() - set(SIX_KEYS):
                    features[key] = np.full_like(features[key], self.means[key])
                continue
            for key, columns in zip(SIX_KEYS, COLUMNS[name], strict=True):
                if key in self.means:
                    features[key][:, columns] = self.means[key][columns]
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
            ends = np.cumsum([self.features[key].shape[1] for key in path.names])
            means |= dict(zip(path.names, np.split(path.mean.numpy(), ends), strict=False))
        return means

    def gates(self, focus: float) -> dict[str, Any]:
        """The first network's firing through the recording, and its spikes in the window nearest to sample `focus`."""
        network, frames = self.rescorer.scorer.networks[0], len(self.features["frames"])
        start, total = self.span[0], int(network.window_count(self.features))
        half = self.settings.window // 2
        nearest = np.clip(round((focus - start) / six.HOP / half - 1), 0, total - 1)
        numbers = np.unique([nearest, *np.linspace(0, total - 1, GATE_WINDOWS - 1).round()]).astype("int32")

        windows = network.windows(self.features, numbers)
        values = np.abs(network.gate_values(windows))
        numbered = network.windows(self.features | {"frames": np.arange(frames)[:, None]}, numbers)["frames"]
        times = start + (np.asarray(numbered)[:, ::2, 0] + 0.5) * six.HOP  # A step is two frames.

        shares = values.mean(axis=(2, 4))
        at = times if len(numbers) == total else np.broadcast_to(times.mean(axis=1, keepdims=True), times.shape)
        table = pd.DataFrame(shares.reshape(-1, len(GATES)), columns=list(GATES))
        # Windows overlap, and the last one's steps may fall between the others'.
        table = table.groupby(start + (at.ravel() - start) // (2 * six.HOP) * 2 * six.HOP + six.HOP / 2).mean()
        shown, steps = np.searchsorted(numbers, nearest), (frames + 1) // 2  # A short recording is repeated.
        return {
            "gates": table.reset_index(names="time"),
            "spikes": values[shown, :steps, 0].transpose(1, 2, 0),
            "spike_times": times[shown, :steps],
        }
