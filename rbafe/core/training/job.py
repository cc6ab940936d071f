"""Everything about a run that can be settled, or refused, before TensorFlow is imported."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from rbafe.core.audio.hashes import fingerprint
from rbafe.core.checks.audit import Audit, audit
from rbafe.core.corpora.load import CORPUS_NAMES, declared_languages, load_corpus
from rbafe.core.errors import InputError
from rbafe.core.evaluation.covariates import covariate_table
from rbafe.core.model.family import Family
from rbafe.core.model.saved import open_run
from rbafe.core.progress import tell
from rbafe.core.settings import Settings
from rbafe.core.text.reading import Words
from rbafe.core.training.splits import Plan, make_plan, speaker_means
from rbafe.core.training.start import Start, plan_start


@dataclass(frozen=True)
class Job:
    """`targets` and `words` are aligned with `audit.corpus.recordings`."""

    family: Family
    settings: Settings
    audit: Audit
    targets: np.ndarray  # the audit's, after `speaker_mean`
    words: list[Words | None]
    plan: Plan
    start: Start | None = None
    fold_settings: tuple[Settings, ...] = ()  # one for each fold, where tuning chose differently

    @property
    def speakers(self) -> np.ndarray:
        return np.array([recording.speaker for recording in self.audit.corpus.recordings])

    @property
    def texts(self) -> list[str | None]:
        return [words.text if words else None for words in self.words]

    def fingerprint(self) -> str:
        """It changes with any audio, transcript, label or split, so that stale folds are never resumed."""
        rows = [(fingerprint(each.audio), each.speaker, each.split, each.fold) for each in self.audit.corpus.recordings]
        start = [self.start.digest] if self.start else []
        return hashlib.sha256(
            repr((rows, self.targets.tolist(), self.texts, self.audit.task, *start, *self.fold_settings)).encode()
        ).hexdigest()


def with_absolute_paths(settings: Settings) -> Settings:
    """So that a run's config.yaml repeats the run from any folder."""
    manifest = None if settings.dataset in CORPUS_NAMES else settings.dataset
    paths = {"data": settings.data, "dataset": manifest, "init": settings.init}
    found = {key: Path(path).expanduser() for key, path in paths.items() if path}
    return settings.model_copy(update={key: str(path.absolute()) for key, path in found.items() if path.exists()})


def for_corpus(family: Family, settings: Settings) -> Settings:
    """The settings as a run stores them: in the corpus's language or else the `init` run's, with absolute paths."""
    if family.needs_words(settings):
        declared = declared_languages(settings)
        if settings.init and not declared and "language" not in settings.model_fields_set:
            inherited = open_run(family, settings.init, {}).settings
            settings = settings.model_copy(update=inherited.model_dump(include={"language"}))
        settings = family.follow_language(settings, declared)
    return with_absolute_paths(settings)


def run_name(settings: Settings) -> str:
    path = Path(settings.dataset or "run")
    return (path.absolute().parent.name or path.stem) if path.stem.lower() == "manifest" else path.stem


def audit_corpus(family: Family, settings: Settings) -> Audit:
    corpus = load_corpus(settings)
    family.check(settings)
    return audit(corpus, settings, needs_transcripts=family.needs_words(settings))


def findings(checked: Audit) -> str:
    notes = [f"Note: {note}" for note in checked.corpus.notes]
    return "\n".join([checked.summary(), *notes, *(f"Warning: {warning}" for warning in checked.warnings)])


def targets_to_learn(checked: Audit, settings: Settings) -> np.ndarray:
    averaged = settings.speaker_mean and not checked.task.classes
    return speaker_means(checked.corpus.recordings, checked.targets) if averaged else checked.targets


def plan_folds(checked: Audit, settings: Settings) -> tuple[np.ndarray, Plan]:
    covariate_table(checked, settings.covariates)  # A wrong name is refused now, not after training.
    targets = targets_to_learn(checked, settings)
    plan = make_plan(checked.corpus.recordings, targets, checked.task, settings)
    tested = {targets[position] for fold in plan.folds for position in fold.test}
    if checked.task.classes and len(tested) < 2:
        raise InputError(
            f'There is only one class, "{checked.task.classes[int(min(tested))]}", among those to be tested '
            f"({plan.protocol}); move speakers of another class there."
        )
    for notice in plan.notices:
        tell(f"Note: {notice}")
    return targets, plan


def read_all_words(family: Family, checked: Audit, settings: Settings) -> list[Words | None]:
    recordings = checked.corpus.recordings
    if not family.needs_words(settings):
        return [None] * len(recordings)
    words, problems = [], []
    for recording in tqdm(recordings, "Transcripts", disable=None, leave=False):
        try:
            words.append(family.read_words(recording, settings))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    if len(sources := Counter(each.source for each in words if each)) > 1:
        counts = ", ".join(f"{count} from {source}" for source, count in sources.items())
        tell(f"Warning: the transcripts differ in origin ({counts}), which a model can learn in place of the target.")
    return words


def prepare(family: Family, settings: Settings) -> Job:
    checked = audit_corpus(family, settings)
    tell(findings(checked))
    checked.refuse_if_unfit()
    targets, plan = plan_folds(checked, settings)
    start = plan_start(family, settings, checked, plan)
    return Job(family, settings, checked, targets, read_all_words(family, checked, settings), plan, start)
