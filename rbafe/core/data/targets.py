"""From a corpus's column to what a model learns: class indices with the positive class last, or scores."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from rbafe.core.config.settings import DataSettings
from rbafe.core.data.classes import polarity, suspect_classes
from rbafe.core.data.missing import suspect_numbers
from rbafe.core.data.recording import Corpus, Recording
from rbafe.core.data.task import Task, lower_is_worse
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError, suggest_names

MAX_NUMBERED_CLASSES = 20
OLDEST = 120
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
        _require_real_classes(column, corpus, settings)
        return _classes(column, texts, settings.positive or (corpus.positive if column == "label" else None))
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
    names = [None if np.isnan(value) else str(int(value)) for value in reached]
    is_below = lower_is_worse(column) or (is_own_score and lower_is_worse(corpus.scale or ""))
    return _classes(column, names, settings.positive or ("0" if is_below else "1"))


def impossible_ages(corpus: Corpus) -> list[str]:
    """A code among the ages would spoil the table by age, and the baseline that reads it."""
    ages = {text: cells.as_number(text) for each in corpus.recordings if (text := each.values.get("age"))}
    codes = {cells.class_key(text) for text, age in ages.items() if age is not None and not 0 <= age <= OLDEST}
    reasons = dict.fromkeys(codes, "is nobody's age in years")
    return _on_suspects("age", corpus, reasons, "Otherwise correct it, or rename the column.")


def _column(corpus: Corpus, settings: DataSettings) -> str:
    known = {column for recording in corpus.recordings for column in recording.values}
    if settings.target is not None:
        name = cells.column_name(settings.target)
        for column in (settings.target, name, OTHER_NAMES.get(name)):
            if column in known:
                return column
        hint = suggest_names(name, known) if known else "add it."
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
            problems.append(f"{recording.origin or recording.name}: {error}, or add it to the setting `missing`.")
    if problems:
        raise TargetError(problems)
    if not ends and (codes := suspect_numbers(scores[~np.isnan(scores)])):
        reasons = dict.fromkeys(map(cells.plain, sorted(codes)), "lies apart from the rest, like a code")
        cure = "If it is real, give the scale's ends with --set score_range=[LOW,HIGH]."
        raise TargetError(_on_suspects(column, corpus, reasons, cure))
    return scores


def _require_real_classes(column: str, corpus: Corpus, settings: DataSettings) -> None:
    counts = Counter(cells.class_key(each.values[column]) for each in corpus.recordings if column in each.values)
    if settings.classes:
        reasons = dict.fromkeys(counts.keys() - set(map(cells.class_key, settings.classes)), "is not in `classes`")
    else:
        reasons = suspect_classes(counts, any_number=settings.score_range is not None)
        reasons.pop(cells.class_key(settings.positive or ""), None)
    if reasons:
        cure = "Otherwise correct it or, if it is a class, list them all with --set classes=[A,B,C]."
        raise TargetError(_on_suspects(column, corpus, reasons, cure))


def _on_suspects(column: str, corpus: Corpus, reasons: Mapping[str, str], cure: str) -> list[str]:
    """A message for each value, which names its first row."""
    rows: dict[str, list[Recording]] = {}
    for each in corpus.recordings if reasons else ():
        if (key := cells.class_key(each.values.get(column, ""))) in reasons:
            rows.setdefault(key, []).append(each)
    return [
        f"{first.origin or first.name}{f' and {len(others)} more' * bool(others)}: "
        f'{column} "{first.values[column]}" {reasons[key]}. If it means missing, say so with '
        f"--set missing=[{first.values[column]}]. {cure}"
        for key, (first, *others) in rows.items()
    ]


def _classes(column: str, texts: Sequence[str | None], chosen: str | None) -> tuple[Task, np.ndarray]:
    keys = {text: cells.class_key(text) for text in dict.fromkeys(texts) if text is not None}
    names = {key: text if cells.as_number(text) is None else key for text, key in reversed(keys.items())}
    order = sorted(names, key=lambda key: (cells.as_number(key) is None, cells.as_number(key) or 0, key))
    listed = ", ".join(f'"{names[key]}"' for key in order[:10])
    if len(order) < 2:
        raise InputError(f'"{column}" has only one class, {listed}; at least two are needed.')
    if chosen is not None:
        if (positive := cells.class_key(chosen)) not in names:
            raise InputError(f'The positive class "{chosen}" is not in "{column}", which holds {listed}.')
        order.sort(key=lambda key: key == positive)
    elif len(order) == 2:
        if (first := polarity(order[0])) == (second := polarity(order[1])) and order != ["-1", "1"]:
            raise InputError(f"Cannot tell which of {listed} is the positive class; pass --set positive=NAME.")
        order = order[::-1] if first > second else order
    index = {key: position for position, key in enumerate(order)}
    targets = np.array([np.nan if text is None else index[keys[text]] for text in texts], dtype=float)
    return Task(column, tuple(names[key] for key in order)), targets
