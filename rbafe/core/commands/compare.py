from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import execute, make_parser

if TYPE_CHECKING:
    from rbafe.core.model.family import Family


def main(package: str) -> None:
    parser = make_parser(
        package, "compare", "Compare two sets of predictions on the same speakers, with paired intervals."
    )
    parser.add_argument("first", metavar="A", type=Path, help="a run's folder")
    parser.add_argument(
        "second", metavar="B", type=Path, help="another run, or a table with path and prediction or probability"
    )
    execute(package, parser, _compare)


def _compare(family: "Family", arguments: Namespace) -> int:
    from rbafe.core.api.comparison import compare

    comparison = compare(arguments.first, arguments.second)
    print(f"A is {arguments.first}, and B is {arguments.second}.\n\n{comparison}")
    return 0
