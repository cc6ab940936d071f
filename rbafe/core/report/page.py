"""A page of sections, written as report.html with figures/*.svg and tables/*.csv and *.tex."""

import base64
import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from rbafe.core.evaluation.intervals import EstimateCell
from rbafe.core.report.template import FRAGMENT, PAGE
from rbafe.core.runs.folder import FIGURES, REPORT, TABLES
from rbafe.core.utils.files import make_private_folder, write_text
from rbafe.core.utils.spreadsheet import to_csv

# From the root to the last separator, so that a file's own name stays.
_FOLDERS = re.compile(r"(?<![\w<>/\\.)])(?:[A-Za-z]:|~|\\)?[\\/](?:[^\s\\/:\"<][^\\/:\"<\n]*(?<!\s)[\\/])+")
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # After a line break they would be its options.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\n": " ",
    "\r": " ",
}


@dataclass(frozen=True)
class Section:
    """Its figure and table are saved under its name. A blank line in `text` starts a paragraph."""

    heading: str
    text: str = ""
    table: pd.DataFrame | None = None  # The index is not shown.
    figure: Figure | None = None
    points: Sequence[str] = ()  # a list under the text
    folded: bool = False  # closed until the reader opens it
    saved_as: str = ""  # where that differs from the heading

    @property
    def name(self) -> str:
        return self.saved_as or re.sub(r"[^a-z0-9]+", "_", self.heading.lower()).strip("_")[:60]


def write_page(folder: Path, title: str, lead: str, sections: Sequence[Section]) -> Path:
    """All text is shown as text, and paths in it lose their folders. Returns the page's path."""
    make_private_folder(folder)
    remove_page(folder)
    shown, names = [], set()
    for number, section in enumerate(sections, 1):
        name = section.name
        name = f"{name}_{number}" if not name or name in names else name
        names.add(name)
        table = image = None
        if section.table is not None:
            table = section.table.map(as_text).rename(columns=as_text)
            exact = _as_numbers(section.table).map(
                lambda cell: without_folders(cell) if isinstance(cell, str) else cell
            )
            _write(folder / TABLES / f"{name}.csv", to_csv(exact))
            _write(folder / TABLES / f"{name}.tex", to_latex(table))
        if section.figure is not None:
            svg = as_svg(section.figure)
            _write(folder / FIGURES / f"{name}.svg", svg)
            image = base64.b64encode(svg.encode()).decode()
        shown.append((name, section, table, image))
    write_text(folder / REPORT, render(PAGE, title=title, lead=lead, sections=shown))
    return folder / REPORT


def _as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each estimate, with its `value`, `low` and `high`, and its column's heading as `measure`."""
    estimated = [name for name, cells in table.items() if any(isinstance(cell, EstimateCell) for cell in cells)]
    if not estimated:
        return table
    rows = [
        {name: cell for name, cell in row.items() if name not in estimated}
        | {"measure": name, **{key: row[name].estimate.get(key) for key in ("value", "low", "high", "sd")}}
        for row in table.to_dict("records")
        for name in estimated
        if isinstance(row[name], EstimateCell)
    ]
    return pd.DataFrame(rows)


def fragment(sections: Sequence[Section]) -> str:
    """The sections' text and tables as HTML for a notebook, in the notebook's own style."""
    return render(FRAGMENT, sections=sections)


def remove_page(folder: Path) -> None:
    """Delete an earlier page with its own figures and tables, and nothing else."""
    if (page := folder / REPORT).exists():
        for name in re.findall(r'<(?:section|details) id="(\w+)">', page.read_text("utf-8", "replace")):
            for path in (f"{FIGURES}/{name}.svg", f"{TABLES}/{name}.csv", f"{TABLES}/{name}.tex"):
                (folder / path).unlink(missing_ok=True)
        page.unlink()


def without_folders(text: str) -> str:
    """A report is passed on, so it does not say where its author keeps the data."""
    return _FOLDERS.sub("", text)


def to_latex(table: pd.DataFrame) -> str:
    """A tabular of text cells, for the booktabs package."""
    escapes = str.maketrans(_LATEX)
    header, *body = (" & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in [table, *table.to_numpy()])
    start = rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}"
    return "\n".join([start, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.filters |= {"private": without_folders, "unbroken": _unbroken}
    return environment.from_string(template).render(values)


def as_text(value: object) -> str:
    return "" if pd.isna(value) else _rounded(value) if isinstance(value, float) else without_folders(str(value))


def _rounded(value: float) -> str:
    """To three decimals, unless it has been rounded to one already, or would vanish, as a small p-value does."""
    if value % 1 and value == round(value, 1) and abs(value) > 1:
        return f"{value:.1f}"
    return f"{value:.4f}" if 5e-5 < value < 1e-3 else f"{value:z.3f}"


def _unbroken(cell: str) -> str:
    """An interval, a deviation or a p-value stays on one line."""
    return re.sub(r"\([-+\d.]+ to |p = | ± ", lambda found: found[0].replace(" ", "\N{NO-BREAK SPACE}"), cell)


def as_svg(figure: Figure) -> str:
    """Text stays text, for the viewer's fonts to draw, so a letter that matplotlib's font lacks does not matter."""
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rbafe"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return svg.getvalue()


def _write(path: Path, text: str) -> None:
    make_private_folder(path.parent)
    write_text(path, text)
