"""What `check` returns."""

import pandas as pd

from rbafe.core.errors import InputError
from rbafe.core.model.family import Family
from rbafe.core.settings import Settings
from rbafe.core.training.job import audit_corpus, findings, for_corpus, plan_folds
from rbafe.core.training.start import plan_start


class Check:
    """What was found in a corpus.

    Attributes:
        problems: Everything for which training would refuse it.
        warnings: What training accepts, but may mislead.
        notes: Every correction and exclusion.
        protocol: Who would be tested, if there are no problems.
    """

    def __init__(self, family: Family, settings: Settings) -> None:
        settings = for_corpus(family, settings)
        audit = audit_corpus(family, settings)
        self._audit, self._refusal, self.protocol = audit, "", ""
        try:
            audit.refuse_if_unfit()
            _, plan = plan_folds(audit, settings)
            plan_start(family, settings, audit, plan)
            if family.needs_words(settings):
                family.require_words(audit.corpus.recordings, settings)
            self.protocol = plan.protocol
        except InputError as error:
            self._refusal = str(error)
        self.problems = list(audit.problems or filter(None, [self._refusal]))
        self.warnings, self.notes = list(audit.warnings), list(audit.corpus.notes)

    @property
    def table(self) -> pd.DataFrame:
        """The recordings as they were loaded, with `seconds` added. `train` takes it as a dataset."""
        table = self._audit.table()
        numbers = {name: pd.to_numeric(table[name], errors="coerce") for name in ("score", "age") if name in table}
        return table.assign(**{name: each for name, each in numbers.items() if each.count() == table[name].count()})

    @property
    def manifest(self) -> pd.DataFrame:
        """The same, with every cell as it was written."""
        return self._audit.table()

    @property
    def findings(self) -> str:
        return findings(self._audit)

    @property
    def conclusion(self) -> str:
        return self._refusal or f"No problems. Training would test on {self.protocol}."

    def __repr__(self) -> str:
        return f"{self.findings}\n{self.conclusion}"
