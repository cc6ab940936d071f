from argparse import Namespace
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import execute, make_parser

if TYPE_CHECKING:
    from rbafe.core.model.family import Family


def main(package: str, **settings: object) -> None:
    """`settings` make the demo's recipe train every kind of layer that the model has."""
    parser = make_parser(
        package, "selftest", "Check in about a minute that training and scoring work on this computer."
    )
    parser.set_defaults(settings=settings)
    execute(package, parser, _selftest)


def _selftest(family: "Family", arguments: Namespace) -> int:
    from rbafe.core.backend import start_quietly

    start_quietly()
    from rbafe.core.training.selftest import checks

    results = checks(family, arguments.settings)
    for passed, finding in results:
        print(f"{'ok' if passed else 'FAILED':8}{finding}")
    return int(not all(passed for passed, _ in results))
