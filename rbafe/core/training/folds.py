"""Training and scoring the folds of a plan, keeping each one as it finishes."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import keras
import numpy as np

from rbafe.core.backend import dtype_policy
from rbafe.core.cache import Features
from rbafe.core.files import write_text
from rbafe.core.model.examples import Examples
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.network import Network
from rbafe.core.model.scorer import Scorer
from rbafe.core.model.tracing import answers_for, on_features
from rbafe.core.progress import tell
from rbafe.core.training.calibration import enough_to_calibrate, fit_calibration, fit_stretch
from rbafe.core.training.checkpoints import History, best_epoch, copy_variables, load_variables, save_variables
from rbafe.core.training.share import fit_share
from rbafe.core.training.splits import Fold
from rbafe.core.training.trainer import Trainer


@dataclass
class FoldRunner:
    front_end: FrontEnd
    build_network: Callable[[], Network]
    examples: Examples  # the whole corpus
    precision: str
    folder: Path
    trained: Network | None = None  # to start from

    def run(
        self,
        number: int,
        fold: Fold,
        unlabelled: np.ndarray,
        *,
        keep: bool,
        title: str,
        after_fold: Callable[["FoldRunner", Fold], dict[str, Any]] | None = None,
    ) -> dict[str, Any]:
        """The fold's record. Its `answers` are for the test recordings and then the unlabelled ones.

        What `after_fold` finds out about the freshly trained `network` joins the record.
        """
        finished, scratch = self.folder / f"{number}.json", self.folder / str(number)
        if finished.exists():
            tell(f"{title}: already finished.")
        else:
            tell(f"{title}: resuming." if (scratch / "checkpoint.npz").exists() else f"{title}: training.")
            scratch.mkdir(exist_ok=True)
            record = self._train(fold, scratch, title) | (after_fold(self, fold) if after_fold else {})
            answers = self._answers(self.examples.at(np.concatenate([fold.test, unlabelled])))
            if keep:
                save_variables(self.folder / f"{number}.npz", self.network.weights)
            write_text(finished, json.dumps({**record, "answers": {k: v.tolist() for k, v in answers.items()}}))
        shutil.rmtree(scratch, ignore_errors=True)
        return json.loads(finished.read_text("utf-8"))

    def kept_network(self, number: int) -> Network:
        network = self._build("float32")
        load_variables(self.folder / f"{number}.npz", network.weights)
        return network

    def _train(self, fold: Fold, scratch: Path, title: str) -> dict[str, Any]:
        train, validation = self.examples.at(fold.train), self.examples.at(fold.validation)
        seed = int(np.random.default_rng([fold.seed, *fold.name.encode()]).integers(2**31, size=fold.member + 1)[-1])
        trainer, network = self._trainer, self.network
        keras.utils.set_random_seed(seed)
        trainer.start_from(self._build("float32"))
        if self.trained:
            trainer.network.inherit(self.trained)
        augmented, _ = train.with_copies()
        trainer.network.adapt(augmented)
        if not self.trained:
            trainer.network.initialise(augmented)
        history = self._fit(train, validation, seed=seed, folder=scratch, title=title)
        record = {"history": history, "best_epoch": best_epoch(history, network)}
        record |= self._fit_on_validation(train, validation)

        # The validation speakers have done their job, and may now be learnt from.
        known = self.examples.at(np.concatenate([fold.train, fold.validation]))
        if network.settings.refit_epochs:
            copy_variables(network, trainer.network)
            (folder := scratch / "refit").mkdir(exist_ok=True)
            record["refit"] = self._fit(known, None, seed=seed + 1, folder=folder, title=title)
        network.fit_linear_path(known, self.trained)
        return record | network.inspect(validation)

    def _fit(self, train: Examples, validation: Examples | None, **run: Any) -> History:
        history = self._trainer.fit(train.with_copies()[0], validation, **run)
        copy_variables(self._trainer.network, self.network)
        self.network.reestimate(train)
        if self.network.settings.calibrate and not self.network.task.classes:
            self._undo_shrinkage(train)
        return history

    def _undo_shrinkage(self, train: Examples) -> None:
        """One window says little, so its score stays near the mean. Averaging windows does not move it back out."""
        scores = answers_for(self.parts, train.entries)["network"][:, 0]
        self.network.rescale(*fit_stretch(scores, train.targets))

    def _fit_on_validation(self, train: Examples, validation: Examples) -> dict[str, Any]:
        """Set the linear path's share and the calibration, while no part of the model has learnt these speakers."""
        network, settings, classes = self.network, self.network.settings, len(self.network.task.classes)
        calibrates = (
            classes and settings.calibrate and enough_to_calibrate(validation.targets, validation.speakers, classes)
        )
        record: dict[str, Any] = {"calibrated": bool(calibrates)}
        if calibrates or settings.linear_share == "auto":
            network.fit_linear_path(train, self.trained)
        if settings.linear_share == "auto":
            parts = answers_for(self.parts, validation.entries)
            record["linear_share"] = fit_share(
                parts["network"], parts["linear"], validation.targets, validation.speakers
            )
            network.linear_share.assign(record["linear_share"])
        if calibrates:
            raw = self._answers(validation)["raw"]
            temperature, prior = fit_calibration(raw, validation.targets, balanced=settings.balance_classes)
            network.temperature.assign(temperature)
            network.prior.assign(prior)
        return record

    def _answers(self, examples: Examples) -> dict[str, np.ndarray]:
        return answers_for(self.answer, examples.entries)

    def _build(self, precision: str) -> Network:
        with dtype_policy(precision):
            return self.build_network()

    @cached_property
    def _trainer(self) -> Trainer:
        return Trainer.for_devices(self.network, self.precision, self._build)

    @cached_property
    def network(self) -> Network:
        """The trained network in float32, which is how it is scored and saved."""
        return self._build("float32")

    @cached_property
    def answer(self) -> Callable[[Features], Features]:
        return on_features(Scorer(self.front_end, [self.network], {}).answer)

    @cached_property
    def parts(self) -> Callable[[Features], Features]:
        return on_features(self.network.parts)
