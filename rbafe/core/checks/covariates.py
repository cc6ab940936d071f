"""What a corpus says about its speakers, besides the target."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rbafe.core.checks.audit import Audit
from rbafe.core.checks.leaks import row_name, speaker_leaks
from rbafe.core.config.settings import Settings
from rbafe.core.data.columns import USUAL_COVARIATES
from rbafe.core.data.recording import Recording
from rbafe.core.data.targets import OTHER_NAMES
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError, suggest_names

USUAL = ("age", "sex")
TARGETS = ("label", "score")
BANDS = 3
MOST_GROUPS, MOST_NUMBERED_GROUPS = 50, 12


def covariate_table(audit: Audit, named: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each recording, with the usual covariates and the named ones, where they vary."""
    usual = sorted(filter(USUAL_COVARIATES.fullmatch, _columns(audit)), key=lambda name: (name not in USUAL, name))
    table = column_table(audit, [*usual, *named], "covariates")
    return table.loc[:, table.nunique() > 1]


def column_table(audit: Audit, names: Sequence[str], setting: str) -> pd.DataFrame:
    """The columns that a `setting` names. Mostly numbers means numbers."""
    values, allowed = (
        pd.DataFrame([dict(each.values) for each in audit.corpus.recordings], dtype=object),
        _columns(audit),
    )
    columns = [OTHER_NAMES.get(cells.column_name(name), cells.column_name(name)) for name in names]
    for name, column in zip(names, columns, strict=True):
        if column in (*TARGETS, audit.task.target):
            raise InputError(f'"{name}" is a target; take it out of `{setting}`.')
        if column not in allowed:
            hint = suggest_names(column, allowed) if allowed else "add it."
            raise InputError(f'{audit.corpus.name} has no values in a column "{name}", named in `{setting}`; {hint}')
    people = pd.DataFrame([(each.speaker, each.session or "") for each in audit.corpus.recordings])
    return pd.DataFrame({column: _filled(_typed(values[column]), people) for column in columns}, index=values.index)


def check_named_columns(audit: Audit, settings: Settings) -> None:
    covariate_table(audit, settings.covariates)
    for name, column in column_table(audit, settings.groups, "groups").items():
        if column.nunique() > MOST_GROUPS and not pd.api.types.is_numeric_dtype(column):
            raise InputError(
                f'"{name}" has {column.nunique()} values, and at most {MOST_GROUPS} can be `groups`; merge some.'
            )


def folded_by(audit: Audit, name: str) -> tuple[Recording, ...]:
    """The recordings, with this column as their folds and no other partition."""
    column = column_table(audit, [name], "fold_by").iloc[:, 0]
    if column.isna().any():
        raise InputError(f"{row_name(audit.corpus.recordings[column.isna().argmax()])}: {name} is empty; fill it in.")
    if not 1 < column.nunique() <= MOST_GROUPS:
        raise InputError(f'"{name}" has {column.nunique()} values, and `fold_by` needs 2 to {MOST_GROUPS}.')
    pairs = zip(audit.corpus.recordings, column, strict=True)
    recordings = tuple(replace(each, split=None, fold=_name(value)) for each, value in pairs)
    if leaks := speaker_leaks(recordings, "fold"):
        raise InputError(f"With fold_by={name}, {leaks[0]}")
    return recordings


def subgroups(audit: Audit, tested: np.ndarray, named: Sequence[str] = ()) -> dict[str, dict[str, np.ndarray]]:
    """For sex, age and each named column, the `tested` positions in each group. Many numbers are cut into thirds."""
    usual = [name for name in ("sex", "age") if name in _columns(audit)]
    table, found = column_table(audit, [*usual, *named], "groups").loc[tested], {}
    speakers = np.array([audit.corpus.recordings[each].speaker for each in tested])
    for name, column in table.loc[:, table.nunique().between(2, np.inf)].items():
        known = column.dropna()
        if pd.api.types.is_numeric_dtype(column) and (name == "age" or column.nunique() > MOST_NUMBERED_GROUPS):
            cuts = column.groupby(speakers).mean().quantile(np.arange(1, BANDS) / BANDS).to_numpy()
            groups = {
                f"{band.min():g} to {band.max():g}": band for _, band in known.groupby(np.searchsorted(cuts, known))
            }
        else:
            groups = (
                {_name(value): members for value, members in known.groupby(known)}
                if known.nunique() <= MOST_GROUPS
                else {}
            )
        groups |= {"not given": column[column.isna()]} if column.isna().any() else {}
        found[str(name)] = {f"{name} {label}": members.index.to_numpy() for label, members in groups.items()}
    return found


def _columns(audit: Audit) -> set[str]:
    return {column for each in audit.corpus.recordings for column in each.values} - {*TARGETS, audit.task.target}


def _name(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _filled(column: pd.Series, people: pd.DataFrame) -> pd.Series:
    """What is given once holds for the whole session, and for the person if it is not seen to change."""
    speakers, sessions = people[0], people[1]
    varies = column.name not in USUAL and column.groupby(speakers).nunique().max() > 1
    for groups in [column.groupby([speakers, sessions]), *([] if varies else [column.groupby(speakers)])]:
        column = column.fillna(groups.transform("first").where(groups.transform("nunique") == 1))
    return column


def _typed(texts: pd.Series) -> pd.Series:
    if texts.name == "sex":
        texts = texts.map(lambda text: text[0] if cells.folded(text) in cells.SEXES else text, na_action="ignore")
    numbers = texts.map(cells.as_number, na_action="ignore").astype(float)
    return numbers if numbers.count() > texts.count() / 2 else texts.map(cells.folded, na_action="ignore")
