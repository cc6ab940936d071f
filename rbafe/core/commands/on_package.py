"""The commands that take nothing."""

import importlib.resources
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import execute, make_parser

if TYPE_CHECKING:
    from rbafe.core.api.toolkit import Toolkit


def overview(package: str) -> None:
    """`python -m PACKAGE`: the version, and the names of the commands."""
    files = (file for file in importlib.resources.files(package).iterdir() if file.name.endswith(".py"))
    names = [file.name.removesuffix(".py") for file in files if 'if __name__ == "__main__"' in file.read_text("utf-8")]
    commands = ", ".join(sorted(set(names) - {"__main__"}))
    parser = make_parser(package, "", f"Run python -m {package}.COMMAND --help, where COMMAND is one of: {commands}.")
    parser.parse_args()
    parser.print_help()


def selftest(package: str, **settings: object) -> None:
    """`settings` make the demo's recipe train every kind of layer that the model has."""
    parser = make_parser(
        package, "selftest", "Check in about a minute that training and scoring work on this computer."
    )
    parser.set_defaults(settings=settings)
    execute(package, parser, _selftest)


def _selftest(toolkit: "Toolkit", settings: dict[str, object]) -> int:
    toolkit.start()
    from rbafe.core.workflows.selftest import checks

    results = checks(toolkit.spec, settings)
    for passed, finding in results:
        print(f"{'ok' if passed else 'FAILED':8}{finding}")
    return int(not all(passed for passed, _ in results))
