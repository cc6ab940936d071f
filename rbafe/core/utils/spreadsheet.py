"""CSV that is safe to open in a spreadsheet: users' text never turns into a formula."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# Text that already starts with the escape is escaped too, so that reading can always undo it.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")


def to_csv(frame: "pd.DataFrame") -> str:
    """The project's one CSV writer. Floats get six decimals, and missing values empty cells."""
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    return "".join(",".join(map(_cell, row)) + "\n" for row in [frame.columns, *cells])


def unescape(text: str) -> str:
    """A cell as it was before `to_csv` wrote it."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _cell(value: object) -> str:
    text = f"{value:z.6f}" if isinstance(value, float) else str(value)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    # Semicolons and tabs are quoted too: where a spreadsheet splits on them, a formula could follow.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
