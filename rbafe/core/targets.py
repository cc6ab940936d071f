"""From a corpus's column to what a model learns: class indices with the positive class last, or scores."""

import re
from collections.abc import Sequence

import numpy as np

from rbafe.core.corpora import cells
from rbafe.core.errors import InputError, nearest
from rbafe.core.recording import Corpus
from rbafe.core.settings import DataSettings
from rbafe.core.task import Task

MAX_NUMBERED_CLASSES = 20
POSITIVE_WORDS = re.compile(
    r"yes|y|true|pos|positive|case|cases|patients?|pt|ill|sick|pathological|impaired|abnormal|depressed|depression"
    r"|depressive|dep|mdd|sad|ad|probable_?ad|possible_?ad|alzheimer(_?s)?(_disease)?|dementia|demented|cd|mci"
)
NEGATIVE_WORDS = re.compile(
    r"0|no|n|false|neg|negative|controls?|ctrl|healthy(_controls?)?|hc|nc|cn|cc|normal|neutral|none|(no|not|non)_.+"
    rf"|(non|not|un)({POSITIVE_WORDS.pattern})"
)
OTHER_NAMES = {"gender": "sex", "labels": "label", "scores": "score"}  # as the manifest reader renames them


class TargetError(InputError):
    """Faults in the target column, one message for each."""

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = tuple(problems)


def read_targets(corpus: Corpus, settings: DataSettings) -> tuple[Task, np.ndarray]:
    """The task, and each recording's class index or score (NaN where it has none)."""
    column = _column(corpus, settings)
    texts = [recording.values.get(column) for recording in corpus.recordings]
    if settings.cutoff is None and not _holds_scores(column, texts):
        return _classes(column, texts, corpus, settings)
    is_own_score = column == "score"
    ends = settings.score_range or (corpus.score_range if is_own_score else None)
    scores = _scores(column, corpus, ends)
    if settings.cutoff is None:
        if settings.positive is not None:
            raise InputError(f'"{column}" is a score, so no class is positive; make classes with --set cutoff=NUMBER.')
        return Task(column, score_range=ends, scale=corpus.scale if is_own_score else None), scores
    reached = np.where(np.isnan(scores), np.nan, scores >= settings.cutoff)
    if np.nanmin(reached) == np.nanmax(reached):
        raise InputError(
            f"The cutoff, {settings.cutoff:g}, leaves one class: {column} runs from {np.nanmin(scores):g} to "
            f"{np.nanmax(scores):g}. Choose one in between."
        )
    # On a scale such as the MMSE the condition lies below the cutoff, which positive=0 says.
    names = [None if np.isnan(value) else str(int(value)) for value in reached]
    return _classes(column, names, Corpus(corpus.name, ()), settings)


def _column(corpus: Corpus, settings: DataSettings) -> str:
    known = {column for recording in corpus.recordings for column in recording.values}
    if settings.target is not None:
        name = cells.column_name(settings.target)
        for column in (settings.target, name, OTHER_NAMES.get(name)):
            if column in known:
                return column
        hint = nearest(name, known) if known else "add it."
        raise InputError(f'{corpus.name} has no values in a column "{settings.target}"; {hint}')
    for column in ("label", "score") if settings.cutoff is None else ("score", "label"):
        if column in known:
            return column
    others = f", or choose one of {', '.join(sorted(known))} with --target" if known else ""
    raise InputError(f'{corpus.name} has no values in a "label" or "score" column; add one{others}.')


def _holds_scores(column: str, texts: Sequence[str | None]) -> bool:
    """`label` holds classes and `score` numbers. Another column is a score if it has over two numbers."""
    numbers = {cells.as_number(text) for text in texts if text is not None} - {None}
    if column == "label" and len(numbers) > MAX_NUMBERED_CLASSES:
        raise InputError(f'"label" holds {len(numbers)} different numbers; if it is a score, rename it "score".')
    return column == "score" or (column != "label" and len(numbers) > 2)


def _scores(column: str, corpus: Corpus, ends: tuple[float, float] | None) -> np.ndarray:
    if ends and ends[0] >= ends[1]:
        raise InputError(f"score_range is {list(ends)}; give the scale's lower end first.")
    scores = np.full(len(corpus.recordings), np.nan)
    problems = []
    for index, recording in enumerate(corpus.recordings):
        if (text := recording.values.get(column)) is None:
            continue
        try:
            scores[index] = cells.number(text, column)
            if ends and not ends[0] <= scores[index] <= ends[1]:
                raise InputError(f"{column} {text} is outside the scale, {ends[0]:g} to {ends[1]:g}; correct it")
        except InputError as error:
            problems.append(f"{recording.origin or recording.name}: {error}, or leave it empty.")
    if problems:
        raise TargetError(problems)
    return scores


def _classes(
    column: str, texts: Sequence[str | None], corpus: Corpus, settings: DataSettings
) -> tuple[Task, np.ndarray]:
    keys = {text: cells.class_key(text) for text in dict.fromkeys(texts) if text is not None}
    names = {key: text if cells.as_number(text) is None else key for text, key in reversed(keys.items())}
    order = sorted(names, key=lambda key: (cells.as_number(key) is None, cells.as_number(key) or 0, key))
    listed = ", ".join(f'"{names[key]}"' for key in order[:10])
    if len(order) < 2:
        raise InputError(f'"{column}" has only one class, {listed}; at least two are needed.')
    own = corpus.positive if column == "label" else None
    if (chosen := settings.positive or own) is not None:
        if (positive := cells.class_key(chosen)) not in names:
            raise InputError(f'The positive class "{chosen}" is not in "{column}", which holds {listed}.')
        order.sort(key=lambda key: key == positive)
    elif len(order) == 2:
        if (first := _leaning(order[0])) == (second := _leaning(order[1])) and order != ["-1", "1"]:
            raise InputError(f"Cannot tell which of {listed} is the positive class; pass --set positive=NAME.")
        order = order[::-1] if first > second else order
    index = {key: position for position, key in enumerate(order)}
    targets = np.array([np.nan if text is None else index[keys[text]] for text in texts], dtype=float)
    return Task(column, tuple(names[key] for key in order)), targets


def _leaning(key: str) -> int:
    """1 for a usual name of the condition, -1 for a usual name of its absence, else 0."""
    word = key.replace("'", "").replace("’", "")
    return -1 if NEGATIVE_WORDS.fullmatch(word) else int(POSITIVE_WORDS.fullmatch(word) is not None)
