"""`compare`, and what it returns."""

import os
from pathlib import Path

from tabulate import tabulate

from rbafe.core.evaluation import comparison
from rbafe.core.report.page import Section, fragment


class Comparison:
    """Two sets of predictions on the recordings that they share.

    Attributes:
        table: Rows by `per` and `metric`. Under each of `a`, `b` and `difference` (a minus b): `value`, `low`, `high`.
        conclusion: Which is better, if either, and what was compared.
    """

    def __init__(self, paired: comparison.Paired) -> None:
        self._paired, self.table, self.conclusion = paired, paired.numbers(), "\n".join(paired.sentences)

    def __repr__(self) -> str:
        tables = [
            f"Per {unit}\n{tabulate(table, 'keys', showindex=False, disable_numparse=True)}"
            for unit, table in self._paired.tables().items()
        ]
        return "\n\n".join([*tables, self.conclusion])

    def _repr_html_(self) -> str:
        first, *others = self._paired.sentences
        tables = [Section("", f"Per {unit}", table) for unit, table in self._paired.tables().items()]
        return fragment([Section(first, " ".join(others)), *tables])


def compare(a: str | os.PathLike[str], b: str | os.PathLike[str]) -> Comparison:
    """Compare two runs, or a run and another program's table of predictions, with paired intervals."""
    return Comparison(comparison.pair(Path(a), Path(b)))
