"""Simple predictors, fitted on the model's own folds, that show what can be had without it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn import config_context
from sklearn.feature_extraction.text import TfidfVectorizer

from rbafe.core.checks.audit import Audit
from rbafe.core.checks.covariates import covariate_table
from rbafe.core.data.recording import Recording
from rbafe.core.evaluation.predictions import with_predictions
from rbafe.core.model.linear_model import fit_linear
from rbafe.core.runs.job import Job

CONSTANT = "constant"
MOST_WORDS = 1000
MOST_CATEGORIES = 50

# From the training positions to every recording's inputs, and how much each column counts.
InputsFor = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | float]]


@dataclass(frozen=True)
class Baseline:
    name: str  # its key in metrics.json
    title: str  # as it reads in a sentence
    inputs: InputsFor
    confound: bool = False  # It hears neither voice nor words, so it should predict nothing.


def baselines_for(job: Job, backgrounds: np.ndarray, summaries: np.ndarray) -> list[Baseline]:
    """Those that this corpus allows. The arrays have a row for each recording."""
    audit = job.audit
    seconds = np.array([info.seconds for info in audit.audio_info])
    covariates = covariate_table(audit, job.settings.covariates)
    baselines = [
        Baseline(CONSTANT, "a constant", _numbers(np.zeros((len(seconds), 0)))),
        Baseline("duration", "duration", _numbers(np.column_stack([seconds, np.log(seconds)])), True),
        *(Baseline(f"covariate:{name}", name, _numbers(_coded(covariates[[name]])), True) for name in covariates),
    ]
    if covariates.shape[1] > 1:
        baselines.append(Baseline("covariates", listed(list(covariates)), _numbers(_coded(covariates)), True))
    if any(each.interviewer_turns for each in audit.corpus.recordings):
        turns = np.array([_interviewer(each) for each in audit.corpus.recordings])
        baselines.append(Baseline("interviewer", "the interviewer's turns", _numbers(turns), True))
    baselines.append(Baseline("conditions", "recording conditions", _numbers(_conditions(audit, backgrounds)), True))
    baselines.append(Baseline("feature_statistics", "a linear model on feature statistics", _numbers(summaries)))
    if any(job.texts):
        baselines.append(Baseline("tfidf", "TF-IDF of the words", _tfidf([text or "" for text in job.texts])))
    return baselines


def baseline_predictions(baseline: Baseline, job: Job, rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` with the baseline's answers in place of the model's. It learns from all that the model learnt from."""
    task, speakers = job.audit.task, job.speakers
    outputs = np.full((len(rows), task.outputs), 0.0 if task.classes else rows.truth.mean())  # if no fold has it
    fitted: dict[bytes, np.ndarray] = {}  # Given folds are the same for every seed.
    for fold in job.plan.folds:
        known = np.sort(np.concatenate([fold.train, fold.validation]))
        if (key := known.tobytes()) not in fitted:
            fitted[key] = _outputs(baseline, known, job, speakers)
        own = ((rows.seed == fold.seed) & rows.position.isin(fold.test)).to_numpy()
        outputs[own] = fitted[key][rows.position.to_numpy()[own]]
    return with_predictions(rows, task, softmax(outputs, axis=1) if task.classes else outputs[:, 0])


def listed(names: Sequence[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def _outputs(baseline: Baseline, known: np.ndarray, job: Job, speakers: np.ndarray) -> np.ndarray:
    """Every recording's logits or score."""
    task, targets = job.audit.task, job.targets[known]
    inputs, feature_weights = baseline.inputs(known)
    if not np.ptp(inputs[known], axis=0).any() or len(np.unique(targets)) < len(task.classes):
        return np.full((len(inputs), task.outputs), 0.0 if task.classes else targets.mean())
    with config_context(skip_parameter_validation=True, assume_finite=True):  # The checks outlast such small fits.
        model = fit_linear(
            inputs[known], targets, speakers[known], classes=len(task.classes), feature_weights=feature_weights
        )
    return model(inputs) if task.classes else model(inputs).clip(*task.score_range or (targets.min(), targets.max()))


def _numbers(table: np.ndarray) -> InputsFor:
    """A missing value takes the mean of the training recordings."""
    frame = pd.DataFrame(table).replace([np.inf, -np.inf], np.nan)
    return lambda known: (frame.fillna(frame.iloc[known].mean().fillna(0)).to_numpy(float), 1.0)


def _coded(table: pd.DataFrame) -> np.ndarray:
    """Numbers as they are, and a column for each of the commonest values of anything else."""
    columns = []
    for _, column in table.items():
        numeric = pd.api.types.is_numeric_dtype(column)
        columns += [column] if numeric else [column == value for value in column.value_counts().index[:MOST_CATEGORIES]]
    return np.column_stack(columns).astype(float)


def _conditions(audit: Audit, backgrounds: np.ndarray) -> np.ndarray:
    forms = pd.DataFrame([(str(info.sample_rate), info.codec, str(info.channels)) for info in audit.audio_info])
    return np.column_stack([backgrounds, _coded(forms)])


def _interviewer(recording: Recording) -> list[float]:
    """How often and how long the interviewer speaks."""
    lengths = np.array([end - start for start, end in recording.interviewer_turns if np.isfinite(end)])
    return np.log1p([len(lengths), lengths.sum(), lengths.mean(), lengths.std()] if len(lengths) else [0] * 4).tolist()


def _tfidf(texts: list[str]) -> InputsFor:
    def inputs(known: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        # A Chinese or Japanese character counts as a word, since no spaces divide them.
        words = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+"
        vectorizer = TfidfVectorizer(token_pattern=words, sublinear_tf=True, max_features=MOST_WORDS)
        training = [texts[position] for position in known]
        if not any(map(vectorizer.build_analyzer(), training)):
            return np.zeros((len(texts), 0)), 1.0
        table = vectorizer.fit(training).transform(texts).toarray()
        spread = table[known].std(axis=0)
        return table, spread / (spread.mean() or 1)  # It undoes the standardising, which would inflate rare words.

    return inputs
