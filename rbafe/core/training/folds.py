"""Training and scoring the folds of a plan, keeping each one as it finishes."""

import json
import random
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rbafe.core.backend.startup import dtype_policy
from rbafe.core.backend.tracing import predict_entries, trace_on_features
from rbafe.core.config.settings import reads_words
from rbafe.core.data.splits import Fold
from rbafe.core.model.calibration import fit_rescaling
from rbafe.core.model.examples import Examples
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.network import Network
from rbafe.core.model.scorer import Scorer
from rbafe.core.runs.feature_cache import Features, is_of_text
from rbafe.core.training.checkpoints import History, best_epoch, copy_variables, load_variables, save_variables
from rbafe.core.training.held_out import HeldOut, HeldOutFit, telling_recordings
from rbafe.core.training.trainer import Trainer
from rbafe.core.utils.files import write_text
from rbafe.core.utils.progress import log

_BUILDING = threading.Lock()  # New layers draw their seeds from `random`, which threads share.
MODALITIES = ("voice", "words")
AfterFold = Callable[["FoldRunner", Fold], dict[str, Any]]


@dataclass
class FoldRunner:
    front_end: FrontEnd
    build_network: Callable[[], Network]
    examples: Examples  # the whole corpus
    precision: str
    folder: Path
    trained: Network | None = None  # to start from
    stop: threading.Event = field(default_factory=threading.Event)  # for a runner that no signal reaches

    def run(
        self,
        number: int,
        fold: Fold,
        unlabelled: np.ndarray,
        *,
        keep: bool,
        title: str,
        after_fold: AfterFold | None = None,
    ) -> dict[str, Any]:
        """The fold's record. Its `answers` are for the test recordings and then the unlabelled ones.

        What `after_fold` finds out about the freshly trained `network` joins the record.
        """
        finished, scratch = self.folder / f"{number}.json", self.folder / str(number)
        if finished.exists():
            log(f"{title}: already finished.")
        else:
            log(f"{title}: resuming." if (scratch / "checkpoint.npz").exists() else f"{title}: training.")
            scratch.mkdir(exist_ok=True)
            record = self._train(fold, scratch, title) | (after_fold(self, fold) if after_fold else {})
            answers = self._answers(self.examples.at(np.concatenate([fold.test, unlabelled])))
            if keep:
                save_variables(self.folder / f"{number}.npz", self.network.weights)
            record |= {"answers": answers} | self._each_modality(fold, unlabelled)
            write_text(finished, json.dumps(record, default=np.ndarray.tolist))
        shutil.rmtree(scratch, ignore_errors=True)
        return json.loads(finished.read_text("utf-8"))

    def saved_network(self, number: int) -> Network:
        network = self._build("float32")
        load_variables(self.folder / f"{number}.npz", network.weights)
        return network

    def _train(self, fold: Fold, scratch: Path, title: str) -> dict[str, Any]:
        network, positions = self.network, np.concatenate([fold.train, fold.validation])
        known, validating = self.examples.at(positions), np.arange(len(fold.train), len(positions))
        seed = int(np.random.default_rng([fold.seed, *fold.name.encode()]).integers(2**31, size=fold.member + 1)[-1])
        record: dict[str, Any] = {"history": [], "best_epoch": 0}
        if network.settings.probe_only:
            fit = HeldOutFit(network, known, network.fit_linear_probe(known, self.trained), None)
            return record | fit.apply() | _held_out_record(fit, positions)

        trainer = self._trainer
        trainer.start_from(self._build("float32", seed))
        if self.trained:
            trainer.network.inherit(self.trained)
        probe = trainer.network.fit_linear_probe(known, self.trained) if network.linear_path else None
        telling = telling_recordings(trainer.network, known)
        train, validation = (
            known.at(np.intersect1d(part, telling) if np.isin(part, telling).any() else part)
            for part in (np.arange(len(fold.train)), validating)
        )
        augmented, _ = train.with_copies()
        trainer.network.adapt(augmented)
        if not self.trained:
            trainer.network.initialise(augmented)
        history = self._fit(train, validation, seed=seed, folder=scratch, title=title)
        record = {"history": history, "best_epoch": best_epoch(history, network)}

        own = predict_entries(self.parts, known.at(validating).entries)["network"]
        fit = HeldOutFit(network, known, probe, HeldOut(validating, own))
        if network.settings.refit_epochs:  # The validation speakers have done their job, and may now be learnt from.
            copy_variables(network, trainer.network)
            (folder := scratch / "refit").mkdir(exist_ok=True)
            record["refit"] = self._fit(known.at(telling), None, seed=seed + 1, folder=folder, title=title)
        return record | fit.apply() | _held_out_record(fit, positions) | network.inspect(validation)

    def _each_modality(self, fold: Fold, unlabelled: np.ndarray) -> dict[str, Features]:
        """The answers of the linear probe alone, fitted anew on the voice's sources and on those of the words."""
        network, settings = self.network, self.network.settings
        if not (network.linear_path and settings.uses_audio and reads_words(settings)):
            return {}
        known, tested = self.examples.at(fold.known), self.examples.at(np.concatenate([fold.test, unlabelled]))
        found = {}
        for name, wanted in zip(MODALITIES, (False, True), strict=True):
            sources = [each for each in network.linear_path.sources() if is_of_text(each.feature) == wanted]
            part = Network(
                settings.model_copy(update={"linear_share": 1}),
                network.task,
                sources=sources,
                speech_tasks=network.speech_tasks,
            )
            examples = replace(known, copies={}) if wanted else known
            HeldOutFit(part, examples, part.fit_linear_probe(examples), None).apply()
            found[name] = predict_entries(trace_on_features(Scorer(self.front_end, [part], {}).answer), tested.entries)
        return found

    def _fit(self, train: Examples, validation: Examples | None, **run: Any) -> History:
        history = self._trainer.fit(train.with_copies()[0], validation, stop=self.stop, **run)
        copy_variables(self._trainer.network, self.network)
        self.network.reestimate(train)
        if self.network.settings.calibrate and not self.network.task.classes:
            self._rescale_scores(train)
        return history

    def _rescale_scores(self, train: Examples) -> None:
        """One window says little, so its score stays near the mean. Averaging windows does not move it back out."""
        scores = predict_entries(self.parts, train.entries)["network"][:, 0]
        self.network.rescale(*fit_rescaling(scores, train.targets))

    def _answers(self, examples: Examples) -> dict[str, np.ndarray]:
        return predict_entries(self.answer, examples.entries)

    def _build(self, precision: str, seed: int | None = None) -> Network:
        with _BUILDING, dtype_policy(precision):
            if seed is not None:
                random.seed(seed)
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
        return trace_on_features(Scorer(self.front_end, [self.network], {}).answer)

    @cached_property
    def parts(self) -> Callable[[Features], Features]:
        return trace_on_features(self.network.parts)


def _held_out_record(fit: HeldOutFit, positions: np.ndarray) -> dict[str, Any]:
    return {"held_out": {"positions": positions[fit.answers.positions].tolist(), "answers": fit.final().tolist()}}
