"""What `train`, `evaluate` and `compare` return."""

import importlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from tabulate import tabulate

from rbafe.core.evaluation import comparison
from rbafe.core.evaluation.formatting import MAIN_METRICS, SYNTHETIC, metrics_table, results_table, tested_summary
from rbafe.core.evaluation.intervals import estimates_table
from rbafe.core.evaluation.stored import read_predictions
from rbafe.core.report import run_report
from rbafe.core.report.page import Section, fragment
from rbafe.core.runs.folder import PREDICTIONS, REPORT, read_record
from rbafe.core.utils.spreadsheet import unescape


class Result(os.PathLike[str]):
    """A finished run, read from its folder. It stands for that folder wherever a run is asked for.

    Attributes:
        record: All of metrics.json.
        report: The path of report.html.
        verdict: The report's conclusion, in a sentence.
        beats_chance: Whether the model does, on held-out speakers.
    """

    def __init__(self, run: str | os.PathLike[str]) -> None:
        self.folder = Path(run)
        self._absolute = self.folder.absolute()
        self.record, self.report = read_record(self.folder), self.folder / REPORT
        verdict = self.record.get("verdict", {})  # A study's runs have none.
        self.verdict: str | None = verdict.get("headline")
        self.beats_chance: bool | None = verdict.get("beats_chance")

    @property
    def metrics(self) -> pd.DataFrame:
        """Rows by `per` (recording or session) and `metric`: `value`, its interval `low` to `high`, and `sd`."""
        tables = {per: estimates_table(estimates) for per, estimates in self.record["results"].items()}
        return pd.concat(tables, names=["per"])

    @property
    def controls(self) -> pd.DataFrame:
        """The metric that decides the verdict, per session, for the model and each baseline."""
        if "verdict" not in self.record:
            return pd.DataFrame()
        predictors = run_report.predictors(self.record)
        metric = self.record["verdict"]["metric"]
        table = estimates_table({each["title"]: each["results"][metric] for each in predictors}, "predictor")
        tests = {name: [each[name] for each in predictors] for name in ("p_value", "beats_chance")}
        return table.drop(columns="sd").assign(metric=metric, **tests)

    @property
    def predictions(self) -> pd.DataFrame:
        """predictions.csv. Ids and the names of classes are text."""
        table = pd.read_csv(self._absolute / PREDICTIONS, dtype=str, keep_default_na=False, na_values=[""])
        text = ["path", "speaker", "fold", "session", "heard", "transcript", "task"]
        text += ["truth", "own_truth"] * bool(self.record["task"]["classes"])
        text += ["prediction"] * any(name.startswith("probability") for name in table)
        typed = {
            name: cells.map(unescape, na_action="ignore") if name in text else pd.to_numeric(cells)
            for name, cells in table.items()
        }
        return pd.DataFrame(typed | ({"heard": table.heard == "True"} if "heard" in table else {}))

    @property
    def history(self) -> pd.DataFrame:
        """The losses in every epoch of every network."""
        return pd.DataFrame(
            {"network": network, "seed": fold["seed"], "fold": fold["fold"], "epoch": number, **epoch}
            for network, fold in enumerate(self.record["folds"], 1)
            for number, epoch in enumerate(fold["history"], 1)
        )

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The report's figures, under the names of their files."""
        rows = None if self.record.get("ranks_only") else read_predictions(self._absolute)[0]
        sections = run_report.sections_with_figures(self.record, rows)
        return {section.name: section.figure for section in sections if section.figure}

    @cached_property
    def model(self) -> Any:
        """The trained model, as `load` opens it."""
        return importlib.import_module(self.record["family"]).load(self._absolute)

    def __fspath__(self) -> str:
        return str(self._absolute)

    def __repr__(self) -> str:
        return results_table(self.record)

    def _repr_html_(self) -> str:
        reasons = self.record.get("verdict", {}).get("reasons", ())
        sections = [
            Section(self.verdict or "", SYNTHETIC * self.record["synthetic"], points=reasons),
            Section("", tested_summary(self.record), metrics_table(self.record, MAIN_METRICS)),
        ]
        return fragment(sections)


class Comparison:
    """Two sets of predictions on the recordings that they share.

    Attributes:
        table: Rows by `per` and `metric`. Under each of `a`, `b` and `difference` (a minus b): `value`, `low`, `high`.
        conclusion: Which is better, if either, and what was compared.
    """

    def __init__(self, paired: comparison.PairedComparison) -> None:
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
