from argparse import Namespace
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import add_set_option, chosen_settings, execute, make_parser, toolkit_for

if TYPE_CHECKING:
    from rbafe.core.model.family import Family


def main(package: str) -> None:
    parser = make_parser(
        package, "evaluate", "Test a trained run on another corpus, leaving out speakers it has heard."
    )
    parser.add_argument("run", metavar="RUN", help="the folder that train wrote")
    parser.add_argument("--dataset", metavar="NAME|MANIFEST", required=True, help="a manifest or a known corpus")
    parser.add_argument("--data", metavar="DIR", help="a named corpus's folder (else $RBAFE_DATA/NAME, data/NAME)")
    parser.add_argument(
        "--target", metavar="COLUMN", help="the truth (default: the run's column, else label, else score)"
    )
    add_set_option(parser)
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder for the report")
    parser.add_argument("--overwrite", action="store_true", help="replace an evaluation that is already there")
    parser.add_argument(
        "--different-people", action="store_const", const=True, help="the same id in a manifest is someone else"
    )
    parser.add_argument("--same-scale", action="store_true", help="the scores are on the scale that the run learnt")
    execute(package, parser, _evaluate)


def _evaluate(family: "Family", arguments: Namespace) -> int:
    options = {name: getattr(arguments, name) for name in ("out", "overwrite", "same_scale")}
    result = toolkit_for(family).evaluate(arguments.run, **options, **chosen_settings(arguments, family))
    print(f"\n{result}\n\nSaved in {result.folder}.")
    return 0
