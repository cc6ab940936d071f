"""The commands that take recordings, and need no model."""

import sys
from typing import TYPE_CHECKING, Any

from rbafe.core.commands.shell import add_output_options, add_set_option, execute, make_parser
from rbafe.core.utils.spreadsheet import to_csv

if TYPE_CHECKING:
    from rbafe.core.api.toolkit import Toolkit

INPUTS: dict[str, Any] = {"nargs": "+", "metavar": "FILE|FOLDER|MANIFEST"}


def prepare(package: str) -> None:
    parser = make_parser(package, "prepare", "Join a folder of recordings to a study's sheet, and write a manifest.")
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument("--table", metavar="SHEET", required=True, help="CSV or XLSX, a row per visit or per person")
    parser.add_argument("--pattern", help="a path under FOLDER with fields, such as {record_id}/{visit}/{task}.wav")
    parser.add_argument("--speaker", metavar="COLUMN", required=True, help="the sheet's column of people's ids")
    parser.add_argument("--session", metavar="COLUMN", help="the column or field that names the visit")
    parser.add_argument("--out", metavar="MANIFEST", required=True, help="the CSV file to write")
    parser.add_argument("--overwrite", action="store_true", help="replace a manifest that is already there")
    execute(package, parser, _prepare)


def _prepare(toolkit: "Toolkit", **options: Any) -> None:
    print(f"{toolkit.prepare(**options)}\nSaved in {options['out']}.")


def diarize(package: str) -> None:
    parser = make_parser(
        package, "diarize", "Find who speaks when in interviews, and which voice is the participant's."
    )
    parser.add_argument("audio", **INPUTS)
    parser.add_argument(
        "--interviewer", metavar="FILE", action="append", help="a sample of an interviewer's voice alone"
    )
    parser.add_argument("--models", metavar="DIR", help="a folder with other models; see docs/interviews.md")
    add_output_options(parser, "DIR", "turns")
    execute(package, parser, _diarize)


def _diarize(toolkit: "Toolkit", **options: Any) -> None:
    print(toolkit.diarize(**options))


def measures(package: str) -> None:
    parser = make_parser(package, "measures", "Voice, timing and word measures of each recording, as one tidy table.")
    parser.add_argument("audio", **INPUTS)
    parser.add_argument("--out", metavar="CSV", help="the file to write (default: standard output)")
    parser.add_argument("--overwrite", action="store_true", help="replace a table that is already there")
    add_set_option(parser)
    execute(package, parser, _measures)


def _measures(toolkit: "Toolkit", **options: Any) -> int:
    table = toolkit.measures(**options)
    if "out" not in options:
        sys.stdout.buffer.write(to_csv(table).encode("utf-8", "surrogateescape"))
    if failed := int(table.problem.notna().sum()):
        print(f"{failed} of {len(table)} recordings lack measures; the problem column says why.", file=sys.stderr)
    return 1 if failed else 0
