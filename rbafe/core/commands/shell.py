"""What every command shares: its options, and turning errors into short messages."""

import argparse
import io
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from rbafe.core import __version__
from rbafe.core.utils.errors import InputError, explain_os_error

if TYPE_CHECKING:
    from rbafe.core.api.toolkit import Toolkit

BAD_INPUT, INTERRUPTED = 2, 130


def make_parser(package: str, command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"python -m {package}.{command}".removesuffix("."),
        description=description,
        epilog="For research, not for diagnosis.",
    )
    parser.add_argument("--version", action="version", version=f"rbafe {__version__}")
    return parser


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dataset", metavar="NAME|MANIFEST", help="a manifest, a known corpus, or demo (synthetic)")
    parser.add_argument("--data", metavar="DIR", help="a named corpus's folder (else $RBAFE_DATA/NAME, data/NAME)")
    parser.add_argument("--target", metavar="COLUMN", help="what to predict (default: label, else score)")
    parser.add_argument("--config", metavar="NAME|FILE", help="a recipe (default: the named corpus's own)")
    add_set_option(parser)
    parser.add_argument("--seed", type=int, metavar="N", help="the first random seed")


def add_set_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--set", action="extend", nargs="+", default=[], metavar="KEY=VALUE", help="change settings")


def add_output_options(parser: argparse.ArgumentParser, metavar: str, what: str, default: str | None = None) -> None:
    meaning = f"the folder for the {what}" + (f" (default: {default})" if default else "")
    parser.add_argument("--out", metavar=metavar, required=not default, help=meaning)
    parser.add_argument("--overwrite", action="store_true", help=f"replace the {what} that is already there")


def execute(package: str, parser: argparse.ArgumentParser, command: Callable[..., int | None]) -> NoReturn:
    """Call `command` with the package's Toolkit, and with the options and settings given as keyword arguments."""
    options = vars(parser.parse_args())
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a class's name, as on Windows.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        toolkit = _toolkit(package)
        settings = _settings(toolkit, options.pop("set", []))
        status = command(toolkit, **settings | {key: value for key, value in options.items() if value is not None})
        sys.stdout.flush()
    except InputError as error:
        _fail(f"Error: {error}", BAD_INPUT)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(f"Error: {explain_os_error(error)}", 1)
    except KeyboardInterrupt:
        _fail("Interrupted. The same command goes on from here.", INTERRUPTED)
    sys.exit(status or 0)


def _toolkit(package: str) -> "Toolkit":
    from rbafe.core.api.toolkit import Toolkit
    from rbafe.core.backend.startup import import_keras_quietly
    from rbafe.core.config.model_spec import load_spec

    return Toolkit(load_spec(package), import_keras_quietly, owns_process=True)


def _settings(toolkit: "Toolkit", assignments: list[str]) -> dict[str, Any]:
    from rbafe.core.config.loading import parse_assignments, validate_settings

    spec, chosen = toolkit.spec, parse_assignments(assignments)
    # Refused here, or a key such as `out` would be taken for an option.
    validate_settings(spec, {key: value for key, value in chosen.items() if key not in spec.settings.model_fields})
    return chosen


def _fail(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
