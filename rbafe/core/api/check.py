"""What `check` returns."""

import pandas as pd

from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.config.settings import Settings
from rbafe.core.runs.job import audit_corpus, plan_job
from rbafe.core.text.words import require_words
from rbafe.core.utils.errors import InputError


class Check:
    """What was found in a corpus.

    Attributes:
        problems: Everything for which training would refuse it.
        warnings: What training accepts, but may mislead.
        notes: Every correction and exclusion.
        protocol: Who would be tested, if there are no problems.
    """

    def __init__(self, spec: ModelSpec, settings: Settings) -> None:
        audit = audit_corpus(settings)
        self._audit, self._refusal, self.protocol = audit, "", ""
        try:
            job = plan_job(spec, settings, audit)
            require_words(audit.corpus.recordings, settings)
            self.protocol = job.plan.protocol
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
        return self._audit.report()

    @property
    def conclusion(self) -> str:
        return self._refusal or f"No problems. Training would test on {self.protocol}."

    def __repr__(self) -> str:
        return f"{self.findings}\n{self.conclusion}"
