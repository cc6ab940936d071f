"""The commands that take a trained run."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rbafe.core.commands.shell import add_set_option, execute, make_parser
from rbafe.core.export.destination import CARD, DESCRIPTION
from rbafe.core.utils.errors import ExportError
from rbafe.core.utils.spreadsheet import to_csv

if TYPE_CHECKING:
    from rbafe.core.api.toolkit import Toolkit


def predict(package: str) -> None:
    parser = make_parser(package, "predict", "Score recordings with a trained run, as CSV on standard output.")
    parser.add_argument("run", metavar="RUN", help="the folder that train wrote")
    parser.add_argument("inputs", nargs="+", metavar="FILE|FOLDER|MANIFEST")
    parser.add_argument("--explain", action="store_true", help="also write a page on what moved each prediction")
    parser.add_argument("--page", metavar="FILE|FOLDER", help="where that page goes (default: ./explanation.html)")
    add_set_option(parser)
    execute(package, parser, _predict)


def _predict(toolkit: "Toolkit", run: str, inputs: list[str], explain: bool, **options: Any) -> int:
    table = toolkit.predict(run, inputs, **({"page": "."} if explain else {}) | options)
    sys.stdout.buffer.write(to_csv(table).encode("utf-8", "surrogateescape"))
    if failed := int(table.prediction.isna().sum()):
        print(f"{failed} of {len(table)} recordings could not be scored; the note column says why.", file=sys.stderr)
    return 1 if failed else 0


def export(package: str) -> None:
    parser = make_parser(package, "export", "Write a trained run as a SavedModel that needs TensorFlow alone.")
    parser.add_argument("run", metavar="RUN", help="the folder that train wrote")
    parser.add_argument("out", metavar="OUT", help="a new folder for the SavedModel and its model card")
    parser.add_argument("--overwrite", action="store_true", help="replace an export that is already there")
    execute(package, parser, _export)


def _export(toolkit: "Toolkit", **options: Any) -> int:
    try:
        folder = toolkit.export(**options)
    except ExportError as error:
        print(
            f"Error: The export failed its check, so nothing was written: {error}. Please report it.", file=sys.stderr
        )
        return 1
    about = json.loads((folder / DESCRIPTION).read_bytes())
    takes = [f"audio at {about['sample_rate']} Hz" if name == "waveform" else name for name in about["inputs"]]
    print(f"Saved in {folder}, and it agrees with the Keras model. It takes {' and '.join(takes)}.")
    print(f"Read {folder / CARD} before passing it on.")
    return 0


def compare(package: str) -> None:
    parser = make_parser(
        package, "compare", "Compare two sets of predictions on the same speakers, with paired intervals."
    )
    parser.add_argument("first", metavar="A", type=Path, help="a run's folder")
    parser.add_argument(
        "second", metavar="B", type=Path, help="another run, or a table with path and prediction or probability"
    )
    execute(package, parser, _compare)


def _compare(_: "Toolkit", first: Path, second: Path) -> None:
    from rbafe.core.api import result

    print(f"A is {first}, and B is {second}.\n\n{result.compare(first, second)}")
