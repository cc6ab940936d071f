"""Simple predictors, fitted on the model's own folds, that show what can be had without it."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer

from rbafe.core.checks.audit import Audit
from rbafe.core.checks.covariates import covariate_table
from rbafe.core.data.recording import Recording
from rbafe.core.data.splits import Fold
from rbafe.core.evaluation import egemaps
from rbafe.core.evaluation.predictions import with_predictions
from rbafe.core.model.linear_model import fit_linear
from rbafe.core.runs.job import Job
from rbafe.core.utils.disk_cache import cache_entry, cached_arrays
from rbafe.core.utils.files import last_part

CONSTANT = "constant"
MOST_WORDS = 1000
MOST_CATEGORIES = 50

VERSION = 1  # Raise it with any change to how they are fitted, since their answers are cached.


@dataclass(frozen=True, eq=False)
class Baseline:
    name: str  # its key in metrics.json
    title: str  # as it reads in a sentence
    inputs: np.ndarray  # a row or a text for each recording
    confound: bool = False  # It hears neither voice nor words, so it should predict nothing.
    fit: Callable[[np.ndarray, np.ndarray, Job], np.ndarray] | None = None  # in place of `linear_outputs`


def baselines_for(job: Job, tables: Mapping[str, np.ndarray]) -> list[Baseline]:
    """Those that this corpus allows. `tables` has any `backgrounds` and `summaries`, and the encoders' embeddings."""
    audit, covariates = job.audit, covariate_table(job.audit, job.settings.covariates)
    baselines = [Baseline(CONSTANT, "a constant", np.zeros((len(job.targets), 0)))]
    if audit.corpus.has_sound:
        seconds = np.array([info.seconds for info in audit.audio_info])
        baselines.append(Baseline("duration", "duration", np.column_stack([seconds, np.log(seconds)]), True))
    else:
        lengths = np.array([[len(text or "")] for text in job.texts], float)
        baselines.append(Baseline("length", "the text's length", np.hstack([lengths, np.log1p(lengths)]), True))
    baselines += [Baseline(f"covariate:{name}", str(name), coded(covariates[[name]]), True) for name in covariates]
    if covariates.shape[1] > 1:
        baselines.append(Baseline("covariates", listed(list(covariates)), coded(covariates), True))
    if any(each.interviewer_turns for each in audit.corpus.recordings):
        turns = np.array([_interviewer(each) for each in audit.corpus.recordings])
        baselines.append(Baseline("interviewer", "the interviewer's turns", turns, True))
    for name, table in tables.items():
        if name == "backgrounds":
            baselines.append(Baseline("conditions", "recording conditions", _conditions(audit, table), True))
        elif name == "summaries":
            baselines.append(Baseline("feature_statistics", "a linear model on feature statistics", table))
        else:
            baselines.append(Baseline(f"probe:{name}", f"a plain probe of {last_part(name)}", table))
    if "summaries" in tables and egemaps.is_installed():
        baselines.append(
            Baseline("egemaps", "eGeMAPS with an SVM", egemaps.functionals(audit), fit=egemaps.svm_outputs)
        )
    if any(job.texts):
        texts = np.array([text or "" for text in job.texts], object)
        baselines.append(Baseline("tfidf", "TF-IDF of the words", texts, fit=_tfidf_outputs))
    return baselines


def baseline_predictions(baseline: Baseline, job: Job, rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` with the baseline's answers in place of the model's. It learns from all that the model learnt from."""
    inputs = (
        baseline.inputs.tolist()
        if baseline.inputs.dtype == object
        else hashlib.sha256(baseline.inputs.tobytes()).hexdigest()
    )
    corpus = VERSION, baseline.name, inputs, job.audit.task, job.targets.tolist(), job.speakers.tolist()
    digest = hashlib.sha256(repr(corpus).encode()).hexdigest()

    def outputs(fold: Fold) -> np.ndarray:
        entry, fit = cache_entry("facts", (digest, fold.known.tobytes())), baseline.fit or linear_outputs
        return cached_arrays(entry, lambda: {"outputs": np.ascontiguousarray(fit(baseline.inputs, fold.known, job))})[
            "outputs"
        ]

    return by_folds(rows, job, list(map(outputs, job.plan.folds)))


def by_folds(rows: pd.DataFrame, job: Job, outputs: Sequence[np.ndarray]) -> pd.DataFrame:
    """`rows` with each fold's `outputs` for its test recordings, averaged over an ensemble's members."""
    task, positions = job.audit.task, rows.position.to_numpy()
    sums, counts = np.zeros((len(rows), task.outputs)), np.zeros((len(rows), 1))
    for fold, answers in zip(job.plan.folds, outputs, strict=True):
        own = (rows.seed.to_numpy() == fold.seed) & np.isin(positions, fold.test)
        sums[own] += answers[positions[own]]
        counts[own] += 1
    means = np.where(counts, sums / np.maximum(counts, 1), 0.0 if task.classes else rows.truth.mean())
    return with_predictions(rows, task, softmax(means, axis=1) if task.classes else means[:, 0])


def listed(names: Sequence[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def linear_outputs(inputs: np.ndarray, known: np.ndarray, job: Job, *, standardise: bool = True) -> np.ndarray:
    """Every recording's logits or score, from a model of those at `known`."""
    task, targets, inputs = job.audit.task, job.targets[known], filled(inputs, known)
    if not np.ptp(inputs[known], axis=0).any() or len(np.unique(targets)) < len(task.classes):
        return np.full((len(inputs), task.outputs), 0.0 if task.classes else targets.mean())
    model = fit_linear(inputs[known], targets, job.speakers[known], classes=len(task.classes), standardise=standardise)
    return model(inputs) if task.classes else model(inputs).clip(*task.score_range or (targets.min(), targets.max()))


def filled(table: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A missing value takes the mean of the training recordings."""
    present = np.isfinite(table)
    return np.where(present, table, np.where(present, table, 0)[known].sum(axis=0) / present[known].sum(axis=0).clip(1))


def coded(table: pd.DataFrame) -> np.ndarray:
    """Numbers as they are, and a column for each of the commonest values of anything else."""
    columns = []
    for _, column in table.items():
        numeric = pd.api.types.is_numeric_dtype(column)
        columns += [column] if numeric else [column == value for value in column.value_counts().index[:MOST_CATEGORIES]]
    return np.column_stack(columns).astype(float)


def _conditions(audit: Audit, backgrounds: np.ndarray) -> np.ndarray:
    forms = pd.DataFrame([(str(info.sample_rate), info.codec, str(info.channels)) for info in audit.audio_info])
    return np.column_stack([backgrounds, coded(forms)])


def _interviewer(recording: Recording) -> list[float]:
    """How often and how long the interviewer speaks."""
    lengths = np.array([end - start for start, end in recording.interviewer_turns if np.isfinite(end)])
    return np.log1p([len(lengths), lengths.sum(), lengths.mean(), lengths.std()] if len(lengths) else [0] * 4).tolist()


def _tfidf_outputs(texts: np.ndarray, known: np.ndarray, job: Job) -> np.ndarray:
    # A Chinese or Japanese character counts as a word, since no spaces divide them.
    words = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+"
    vectorizer = TfidfVectorizer(token_pattern=words, sublinear_tf=True, max_features=MOST_WORDS)
    has_words = any(map(vectorizer.build_analyzer(), texts[known]))
    table = vectorizer.fit(texts[known]).transform(texts).toarray() if has_words else np.zeros((len(texts), 0))
    return linear_outputs(table, known, job, standardise=False)
