"""What is fitted on answers for training speakers from models that have not learnt them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from rbafe.core.model import calibration
from rbafe.core.model.examples import Examples
from rbafe.core.model.linear_probe import STARTING_RUN, ProbeFit
from rbafe.core.model.network import Network
from rbafe.core.utils.errors import InputError

NETWORK = "the network"
TEMPERATURE_DOUBT = 0.5  # where a probe that is already calibrated has a part in the answer


class HeldOut(NamedTuple):
    positions: np.ndarray  # among the known recordings
    outputs: np.ndarray  # logits or scores, uncalibrated


class HeldOutFit:
    """`known` holds the training recordings, and then the validation ones. `own` is the network's part for those."""

    def __init__(self, network: Network, known: Examples, probe: ProbeFit | None, own: HeldOut | None) -> None:
        self.network, self.known, self.probe, self.own = network, known, probe, own
        self.settings, self.classes = network.settings, len(network.task.classes)
        self.share = self._share()
        self.answers = self._mixed()

    def apply(self) -> dict[str, Any]:
        """Set the network's weights for mixing, calibrating and deciding, and return the fold's record of them."""
        record: dict[str, Any] = {"calibrated": bool(self.classes and self._calibrate())}
        if self.settings.linear_share == "auto":
            self.network.linear_share.assign(self.share)
            record["linear_share"] = self.share
        if not self.classes:
            self._fit_interval()
        elif self.settings.specificity or self.settings.sensitivity:
            record["threshold"] = self._fit_threshold()
        return record | ({"sources": self._sources()} if self.probe else {})

    def final(self) -> np.ndarray:
        """The answers as the model would report them: (recordings, outputs)."""
        if not self.classes:
            return self.answers.outputs.clip(*self.network.score_range.numpy())
        return softmax(
            self.answers.outputs / self.network.temperature.numpy() + np.log(self.network.prior.numpy()), axis=1
        )

    def _share(self) -> float:
        if not (self.probe and self.own):
            return float(bool(self.probe))
        if self.settings.linear_share != "auto":
            return self.settings.linear_share
        # An uninformative task's recordings would say nothing of which part is better.
        rows, sources = self.own.positions, self.probe.weights.shape[1]
        useful = np.isin(rows, telling_recordings(self.network, self.known))
        useful |= not useful.any()
        validation = self.known.at(rows[useful])
        parts = self.own.outputs[useful], self.probe.held_out[rows[useful]]
        return calibration.fit_mixing_weight(*parts, validation.targets, validation.speakers, sources)

    def _mixed(self) -> HeldOut:
        """Where the probe has the larger part, its answers stand in for the speakers whom the network has learnt."""
        if not self.probe:
            assert self.own
            return self.own
        positions, outputs = np.arange(len(self.known.targets)), self.probe.held_out.copy()
        if self.own:
            outputs[self.own.positions] += (1 - self.share) * (self.own.outputs - outputs[self.own.positions])
            if self.settings.linear_share != "auto" and self.share < 0.5:
                positions = self.own.positions
        return HeldOut(positions, outputs[positions])

    def _calibrate(self) -> bool:
        if not self.settings.calibrate:
            return False
        if self.own:
            validation = self.known.at(self.own.positions)
            if not (
                self.probe or calibration.enough_to_calibrate(validation.targets, validation.speakers, self.classes)
            ):
                return False
            mixed = self.answers.outputs[np.isin(self.answers.positions, self.own.positions)]
            if len(set(validation.targets)) == self.classes:
                doubt = TEMPERATURE_DOUBT if self.probe else np.inf
                balanced = self.settings.balance_classes
                fitted = calibration.fit_calibration(
                    softmax(mixed, axis=1), validation.targets, balanced=balanced, doubt=doubt
                )
                self.network.temperature.assign(fitted[0])
        if self.settings.balance_classes or not self.own:
            self.network.prior.assign(np.bincount(self.known.targets.astype(int)) / len(self.known.targets))
        return True

    def _fit_interval(self) -> None:
        targets, scale = self.known.targets, self.network.task.score_range
        self.network.score_range.assign(scale or (targets.min(), targets.max()))
        self.network.decision.ends.assign(scale or (0 if targets.min() >= 0 else -np.inf, np.inf))
        held_out = self.known.at(self.answers.positions)
        errors, tasks = np.abs(self.final()[:, 0] - held_out.targets), held_out.tasks()

        def margin(rows: np.ndarray) -> float:
            return calibration.conformal_quantile(errors[rows], held_out.speakers[rows], calibration.COVERAGE)

        overall = margin(np.arange(len(errors)))
        own = np.array([margin(tasks == task) for task in range(len(self.network.speech_tasks))] or [overall])
        self.network.decision.margin.assign(np.where(np.isfinite(own), own, overall))

    def _fit_threshold(self) -> float:
        held_out = self.known.at(self.answers.positions)
        if len(set(held_out.targets)) < 2:
            raise InputError(
                "The validation speakers lack a class, so no threshold can be chosen; raise validation_share."
            )
        wanted = self.settings.model_dump(include={"specificity", "sensitivity"})
        threshold = calibration.fit_threshold(self.final()[:, 1], held_out.targets, held_out.speakers, **wanted)
        threshold = float(np.clip(threshold, 1e-6, 1 - 1e-6))
        self.network.decision.threshold.assign(threshold)
        return threshold

    def _sources(self) -> list[dict[str, Any]]:
        """Each one's result alone, and its proportion of the answer."""
        assert self.probe
        probe, tasks, found = self.network.linear_path, self.known.tasks(), []
        titles = [*(each.title for each in probe.sources()), STARTING_RUN]
        for number, task in enumerate(self.network.speech_tasks or [None]):
            if not (rows := np.flatnonzero(tasks == number) if task is not None else np.arange(len(tasks))).size:
                continue
            weights = self.probe.weights[rows].mean(axis=0)
            weights *= self.share * probe.task_weights.numpy()[number] / (weights.sum() or 1)
            for title, weight, alone in zip(titles, weights, self.probe.alone[rows].transpose(1, 0, 2), strict=False):
                found.append({"source": title, "task": task, "weight": float(weight), "alone": self._rate(rows, alone)})
        if self.own:
            found.append({"source": NETWORK, "task": None, "weight": 1 - self.share, "alone": self._rate(*self.own)})
        return found

    def _rate(self, rows: np.ndarray, outputs: np.ndarray) -> float | None:
        """RMSE or AUC."""
        targets = self.known.targets[rows]
        if not self.classes:
            return float(root_mean_squared_error(targets, outputs[:, 0]))
        if len(set(targets)) < self.classes:
            return None
        return float(roc_auc_score(np.eye(self.classes)[targets.astype(int)], softmax(outputs, axis=1)))


def telling_recordings(network: Network, examples: Examples) -> np.ndarray:
    """The positions of all but those whose task has little weight, which a network should not learn from."""
    if not network.speech_tasks:
        return np.arange(len(examples.targets))
    weights = network.linear_path.task_weights.numpy()
    return np.flatnonzero(weights[examples.tasks()] >= weights.mean() / 2)
