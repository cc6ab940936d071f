"""Everything that can be asked of a model. Every mistake in the input is found before TensorFlow is imported."""

import importlib.util
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from rbafe.core.api.check import Check
from rbafe.core.backend.devices import keep_ops_on_few_cores
from rbafe.core.backend.startup import import_keras, preserve_global_state
from rbafe.core.config.loading import to_yaml, validate_settings
from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.config.settings import TextSettings
from rbafe.core.corpora.dataframes import as_manifest, settings_with_table, temporary_manifest
from rbafe.core.corpora.inputs import audio_inputs, paths_in
from rbafe.core.corpora.written_manifest import require_writable, with_relative_paths, write_manifest
from rbafe.core.explain.destination import choose_page
from rbafe.core.export.destination import check_destination
from rbafe.core.runs.folder import MODEL, claimed_folder, remove_search
from rbafe.core.runs.job import prepare, run_name, run_settings
from rbafe.core.runs.saved import SavedRun, open_run
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.progress import log
from rbafe.core.utils.spreadsheet import to_csv
from rbafe.core.workflows import prepare as preparing
from rbafe.core.workflows.tuning.plan import SearchConfig, claimed_tuned_folder, plan_searches
from rbafe.core.workflows.tuning.space import search_space

if TYPE_CHECKING:
    from rbafe.core.api.result import Result
    from rbafe.core.workflows.diarize import Diarized

type Place = str | os.PathLike[str]
type Dataset = Place | pd.DataFrame


@dataclass(frozen=True)
class Toolkit:
    """Its methods are a package's public functions. `start` imports Keras, which a command does in its own way."""

    spec: ModelSpec
    start: Callable[[], None] = import_keras
    owns_process: bool = False  # and so may choose how TensorFlow uses the cores

    def prepare(
        self,
        folder: Place,
        *,
        table: Place,
        speaker: str,
        pattern: str | None = None,
        session: str | None = None,
        out: Place | None = None,
        overwrite: bool = False,
    ) -> preparing.Prepared:
        """Join a folder of recordings to a study's sheet. See docs/interviews.md.

        Args:
            folder: Where the recordings are.
            table: The sheet, CSV or XLSX, with a row per visit or per person.
            speaker: Its column of people's ids.
            pattern: A path under `folder` with fields, such as "{record_id}/{visit}/{task}.wav".
            session: The column or field that names the visit.
            out: The manifest to write, if any.
            overwrite: Replace a manifest that is already there.
        """
        if out:
            require_writable(Path(out), [table], option="--out", overwrite=overwrite)
        prepared = preparing.prepare(Path(folder), Path(table), pattern, speaker, session)
        if out:
            write_manifest(Path(out), to_csv(with_relative_paths(prepared.table, Path(out).parent)))
        return prepared

    def diarize(
        self,
        audio: Any,
        *,
        out: Place,
        interviewer: Place | Sequence[Place] = (),
        models: Place | None = None,
        overwrite: bool = False,
    ) -> "Diarized":
        """Find the participant's turns in interviews, and write them with a manifest and a page to check them by.

        Args:
            audio: A file, a folder or a manifest, or a list of them; or a pandas table.
            out: The folder to write to.
            interviewer: Recordings of interviewers who speak alone, if the corpus does not show who they are.
            models: A folder with other models.
            overwrite: Replace turns that are already there.
        """
        from rbafe.core.workflows.diarize import diarize

        samples = [interviewer] if isinstance(interviewer, str | os.PathLike) else interviewer
        return diarize(
            audio, Path(out), list(map(Path, samples)), Path(models) if models else None, overwrite=overwrite
        )

    def measures(
        self, audio: Any, *, out: Place | None = None, overwrite: bool = False, **settings: Any
    ) -> pd.DataFrame:
        """A row of voice, timing and word measures for each recording. See docs/measures.md.

        Args:
            audio: A file, a folder or a manifest, or a list of them; or a pandas table.
            out: The CSV file to write, if any.
            overwrite: Replace a table that is already there.
            **settings: `participant`, `participant_only` or `language`.
        """
        from rbafe.core.workflows.measures import SETTINGS, measures

        if out:
            require_writable(Path(out), paths_in(audio), option="--out", overwrite=overwrite)
        if unused := sorted(settings.keys() - set(SETTINGS)):
            raise InputError(f'measures has no use for "{unused[0]}"; it takes {", ".join(SETTINGS)}.')
        table = measures(audio, cast(TextSettings, validate_settings(self.spec, plain_values(settings))), self.start)
        if out:
            write_manifest(Path(out), to_csv(table))
        return table

    def check(self, dataset: Dataset | None = None, *, config: Place | None = None, **settings: Any) -> Check:
        """Audit a corpus as `train` would, and return every problem and warning. The arguments are `train`'s."""
        with _chosen(dataset, settings) as chosen:
            return Check(self.spec, run_settings(self.spec, config, chosen))

    def train(
        self,
        dataset: Dataset | None = None,
        *,
        config: Place | None = None,
        out: Place | None = None,
        overwrite: bool = False,
        **settings: Any,
    ) -> "Result":
        """Train a model, test it on held-out speakers, and save the run.

        Args:
            dataset: A manifest, a pandas table with a manifest's columns, or the name of a known corpus.
            config: A recipe's name, or a YAML file such as an earlier run's config.yaml.
            out: The run's folder; by default a new one under runs/.
            overwrite: Replace a run that is already there.
            **settings: Any setting, such as `data`, `target`, `seed`, `epochs`, or `init`, a run to start from.
        """
        with ExitStack() as stack:
            with _chosen(dataset, settings) as chosen:
                resolved = run_settings(self.spec, config, chosen)
                folder = stack.enter_context(
                    claimed_folder(
                        out,
                        run_name(resolved),
                        lambda folder: to_yaml(settings_with_table(folder, dataset, resolved)),
                        overwrite=overwrite,
                    )
                )
                job = prepare(self.spec, resolved)
            job = replace(job, settings=settings_with_table(folder, dataset, job.settings, save=True))
            self.start()
            if self.owns_process and job.settings.has_small_network:
                keep_ops_on_few_cores()
            from rbafe.core.api.result import Result
            from rbafe.core.workflows.train import run

            with preserve_global_state():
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
        """Test a trained run on another corpus, leaving out the speakers that it was trained on.

        Args:
            run: A run's folder, or what `train` returned.
            dataset: As for `train`.
            out: The folder for the report.
            overwrite: Replace an evaluation that is already there.
            same_scale: The scores are on the scale that the run learnt.
            **settings: Those that describe the new corpus, such as `data`, `target` and `positive`, and
                `different_people`, which says that the same speaker id in the two manifests is someone else.
        """
        from rbafe.core.workflows.cross_corpus_job import prepare_cross_corpus

        saved = open_run(self.spec, run, {})
        if Path(out, MODEL).exists():
            raise InputError(f"{out} holds a trained run, whose results would be lost; choose another --out.")
        with claimed_folder(out, "", lambda _: "", overwrite=overwrite) as folder:
            with _chosen(dataset, settings) as chosen:
                job, transfer = prepare_cross_corpus(saved, chosen, same_scale=same_scale)
            job = replace(job, settings=settings_with_table(folder, dataset, job.settings, save=True))
            self.start()
            from rbafe.core.api.result import Result
            from rbafe.core.workflows.cross_corpus import cross_corpus

            with preserve_global_state():
                cross_corpus(saved, job, transfer, folder)
        return Result(folder)

    def tune(
        self,
        dataset: Place | None = None,
        *,
        config: Place | None = None,
        space: Place | None = None,
        trials: int = 20,
        inner_folds: int = 3,
        metric: str | None = None,
        out: Place | None = None,
        overwrite: bool = False,
        **settings: Any,
    ) -> "Result":
        """`train`, with each fold's settings searched for among its training speakers. See docs/tuning.md."""
        if importlib.util.find_spec("optuna") is None:
            raise InputError('Tuning needs Optuna; install it with pip install "rbafe[tune]".')
        with _chosen(dataset, settings) as chosen:
            resolved = run_settings(self.spec, config, chosen)
        method = SearchConfig(search_space(self.spec, resolved, space, fixed=chosen), trials, inner_folds, metric)
        with claimed_tuned_folder(Path(out) if out else None, resolved, method, overwrite=overwrite) as folder:
            job = prepare(self.spec, resolved)
            searches = plan_searches(job, method)
            self.start()
            from rbafe.core.api.result import Result
            from rbafe.core.workflows.tuning.tuned_run import tune

            with preserve_global_state():
                tune(job, method, searches, folder)
        return Result(folder)

    def study(
        self,
        name: str,
        dataset: Place | None = None,
        *,
        out: Place,
        config: Place | None = None,
        overwrite: bool = False,
        scheduler: str | None = None,
        folders: Mapping[str, Place] | None = None,
        **settings: Any,
    ) -> str:
        """Run one of the paper's experiments, write its report, and return a summary. See docs/studies.md."""
        from rbafe.core.workflows.studies.plan import StudyRequest
        from rbafe.core.workflows.studies.running import run_study

        # The linear probe is the same in every arm, and would hide their differences.
        with _chosen(dataset, settings if name == "learning_curve" else {"linear_share": 0, **settings}) as chosen:
            values = run_settings(self.spec, config, chosen).model_dump(mode="json", exclude_unset=True)
        paths = {option: Path(folder) for option, folder in (folders or {}).items()}
        request = StudyRequest(package=self.spec.name, name=name, options=paths, settings=values, folder=Path(out))
        return run_study(request, self.start, scheduler=scheduler, overwrite=overwrite)

    def predict(self, run: Place, audio: Any, *, page: Place | None = None, **settings: Any) -> pd.DataFrame:
        """A trained run's answers and, with `page`, a file or a folder, their explanations."""
        saved = open_run(self.spec, run, plain_values(settings))
        recordings = audio_inputs(audio, None, saved.settings)
        path = None if page is None else choose_page(page, len(recordings))
        if saved.about["synthetic"]:
            log("Note: this model was trained on synthetic voices, so its answers say nothing about real people.")
        self.start()
        from rbafe.core.api.trained_model import TrainedModel

        model = TrainedModel(saved)
        table = model.predict_recordings(recordings)
        if path:
            from rbafe.core.api.explaining import explain_to_page

            explain_to_page(model, recordings, path)
        return table

    def export(self, run: Place, out: Place, *, overwrite: bool = False) -> Path:
        """A trained run as a SavedModel; see `TrainedModel.export`."""
        saved = open_run(self.spec, run, {})
        check_destination(out, overwrite=overwrite)
        log("Exporting, and checking the export against the Keras model.")
        self.start()
        from rbafe.core.export.exporting import export

        return export(saved, out, overwrite=overwrite)

    def open(self, run: Place, settings: Mapping[str, Any]) -> SavedRun:
        """A run that is about to be loaded."""
        saved = open_run(self.spec, run, plain_values(settings))
        self.start()
        return saved


def plain_values(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Paths as text and NumPy's numbers as Python's, which is how a config holds them."""
    paths = {key: os.fspath(value) for key, value in settings.items() if isinstance(value, os.PathLike)}
    numbers = {key: value.item() for key, value in settings.items() if isinstance(value, np.generic)}
    return {**settings, **paths, **numbers}


@contextmanager
def _chosen(dataset: Dataset | None, settings: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The caller's settings with `dataset` among them. A table is a file for as long as the block lasts."""
    if isinstance(dataset, pd.DataFrame):
        with temporary_manifest(as_manifest(dataset)) as path:
            yield plain_values({**settings, "dataset": path})
    else:
        yield plain_values(settings if dataset is None else {**settings, "dataset": dataset})
