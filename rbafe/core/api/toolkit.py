"""Checking, training and evaluating. Every mistake in the input is found before TensorFlow is imported."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from rbafe.core.api.check import Check
from rbafe.core.api.kept_table import settings_in
from rbafe.core.backend import start_keras
from rbafe.core.configuration import resolve_settings, to_yaml
from rbafe.core.corpora import frames
from rbafe.core.errors import InputError
from rbafe.core.isolation import isolated
from rbafe.core.model.family import Family
from rbafe.core.model.saved import SavedRun, open_run
from rbafe.core.settings import Settings
from rbafe.core.training.job import for_corpus, prepare, run_name
from rbafe.core.training.run_folder import MODEL, claimed_folder, remove_search

if TYPE_CHECKING:
    from rbafe.core.api.result import Result

Place: TypeAlias = str | os.PathLike[str]
Dataset: TypeAlias = Place | pd.DataFrame


@dataclass(frozen=True)
class Toolkit:
    """Its methods are a package's public functions. `start` imports Keras, which a command does in its own way."""

    family: Family
    start: Callable[[], None] = start_keras

    def check(self, dataset: Dataset | None = None, *, config: Place | None = None, **settings: Any) -> Check:
        """Audit a corpus as `train` would, and return every problem and warning. The arguments are `train`'s."""
        with _chosen(dataset, settings) as chosen:
            return Check(self.family, self._resolve(config, chosen))

    def train(
        self,
        dataset: Dataset | None = None,
        *,
        config: Place | None = None,
        out: Place | None = None,
        overwrite: bool = False,
        **settings: Any,
    ) -> "Result":
        """Train a model, test it on speakers that it has not heard, and save the run.

        Args:
            dataset: A manifest, a pandas table with a manifest's columns, or the name of a known corpus.
            config: A recipe's name, or a YAML file such as an earlier run's config.yaml.
            out: The run's folder; by default a new one under runs/.
            overwrite: Replace a run that is already there.
            **settings: Any setting, such as `data`, `target`, `seed`, `epochs`, or `init`, a run to start from.
        """
        with ExitStack() as stack:
            with _chosen(dataset, settings) as chosen:
                resolved = for_corpus(self.family, self._resolve(config, chosen))
                folder = stack.enter_context(
                    claimed_folder(
                        out,
                        run_name(resolved),
                        lambda folder: to_yaml(settings_in(folder, dataset, resolved)),
                        overwrite=overwrite,
                    )
                )
                job = prepare(self.family, resolved)
            job = replace(job, settings=settings_in(folder, dataset, job.settings, save=True))
            self.start()
            from rbafe.core.api.result import Result
            from rbafe.core.training.runner import run

            with isolated():
                run(job, folder)
            remove_search(folder)
        return Result(folder)

    def evaluate(
        self,
        run: Place,
        dataset: Dataset,
        *,
        out: Place,
        overwrite: bool = False,
        same_scale: bool = False,
        **settings: Any,
    ) -> "Result":
        """Test a trained run on another corpus, leaving out the speakers that it has heard.

        Args:
            run: A run's folder, or what `train` returned.
            dataset: As for `train`.
            out: The folder for the report.
            overwrite: Replace an evaluation that is already there.
            same_scale: The scores are on the scale that the run learnt.
            **settings: Those that describe the new corpus, such as `data`, `target` and `positive`, and
                `different_people`, which says that the same speaker id in the two manifests is someone else.
        """
        from rbafe.core.evaluation.preparation import prepare_transfer

        saved = open_run(self.family, run, {})
        if Path(out, MODEL).exists():
            raise InputError(f"{out} holds a trained run, whose results would be lost; choose another --out.")
        with claimed_folder(out, "", lambda _: "", overwrite=overwrite) as folder:
            with _chosen(dataset, settings) as chosen:
                job, transfer = prepare_transfer(saved, chosen, same_scale=same_scale)
            job = replace(job, settings=settings_in(folder, dataset, job.settings, save=True))
            self.start()
            from rbafe.core.api.result import Result
            from rbafe.core.training.retest import retest

            with isolated():
                retest(saved, job, transfer, folder)
        return Result(folder)

    def open(self, run: Place, settings: Mapping[str, Any]) -> SavedRun:
        """A run that is about to be loaded."""
        saved = open_run(self.family, os.fspath(run), plain_values(settings))
        self.start()
        return saved

    def _resolve(self, config: Place | None, chosen: Mapping[str, Any]) -> Settings:
        return resolve_settings(self.family, None if config is None else os.fspath(config), chosen)


def plain_values(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Paths as text and NumPy's numbers as Python's, which is how a config holds them."""
    paths = {key: os.fspath(value) for key, value in settings.items() if isinstance(value, os.PathLike)}
    numbers = {key: value.item() for key, value in settings.items() if isinstance(value, np.generic)}
    return {**settings, **paths, **numbers}


@contextmanager
def _chosen(dataset: Dataset | None, settings: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The caller's settings with `dataset` among them. A table is a file for as long as the block lasts."""
    if isinstance(dataset, pd.DataFrame):
        with frames.temporary_manifest(frames.as_manifest(dataset)) as path:
            yield plain_values({**settings, "dataset": path})
    else:
        yield plain_values(settings if dataset is None else {**settings, "dataset": dataset})
