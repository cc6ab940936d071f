"""What a corpus says about its speakers, besides the target."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rbafe.core.checks.audit import Audit
from rbafe.core.data.targets import OTHER_NAMES
from rbafe.core.utils import cells
from rbafe.core.utils.errors import InputError, suggest_names

USUAL = ("age", "sex")
TARGETS = ("label", "score")
AGE_BANDS = 3


def covariate_table(audit: Audit, named: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each recording, with age, sex and the named columns where they vary. Mostly numbers means numbers."""
    values = pd.DataFrame([dict(each.values) for each in audit.corpus.recordings], dtype=object)
    allowed = [column for column in values if column not in (*TARGETS, audit.task.target)]
    columns = [column for column in USUAL if column in allowed]
    for name in named:
        column = OTHER_NAMES.get(cells.column_name(name), cells.column_name(name))
        if column in (*TARGETS, audit.task.target):
            raise InputError(f'"{name}" is a target, so it cannot be a covariate; take it out of `covariates`.')
        if column not in allowed:
            hint = suggest_names(column, allowed) if allowed else "add it."
            raise InputError(f'{audit.corpus.name} has no values in a column "{name}", named in `covariates`; {hint}')
        columns.append(column)
    people = pd.DataFrame([(each.speaker, each.session or "") for each in audit.corpus.recordings])
    table = pd.DataFrame({column: _filled(_typed(values[column]), people) for column in columns}, index=values.index)
    return table.loc[:, table.nunique() > 1]


def subgroups(audit: Audit, tested: np.ndarray) -> dict[str, np.ndarray]:
    """Of the `tested` positions, those of each sex, and of each third of their speakers by age."""
    table, groups = covariate_table(audit).loc[tested], {}
    if "sex" in table:
        for sex, members in table.groupby("sex"):
            groups[f"sex {sex:g}" if isinstance(sex, float) else f"sex {sex}"] = members.index.to_numpy()
    if "age" in table and pd.api.types.is_numeric_dtype(table.age):
        ages = table.age.groupby(np.array([audit.corpus.recordings[each].speaker for each in tested])).mean()
        cuts = ages.quantile(np.arange(1, AGE_BANDS) / AGE_BANDS).to_numpy()
        for _, band in table.age.dropna().groupby(np.searchsorted(cuts, table.age.dropna())):
            groups[f"age {band.min():g} to {band.max():g}"] = band.index.to_numpy()
    for column in USUAL:
        if any(name.startswith(column) for name in groups) and table[column].isna().any():
            groups[f"{column} not given"] = table.index[table[column].isna()].to_numpy()
    return groups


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
