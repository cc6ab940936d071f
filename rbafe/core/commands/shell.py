"""What every command shares: its options, and turning errors into short messages."""

import argparse
import errno
import importlib
import io
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from rbafe import __version__
from rbafe.core.errors import InputError

if TYPE_CHECKING:
    from rbafe.core.api.toolkit import Toolkit
    from rbafe.core.model.family import Family
    from rbafe.core.settings import Settings

BAD_INPUT, INTERRUPTED = 2, 130
OPTIONS = ("dataset", "data", "target", "seed", "init", "different_people")  # settings that are also options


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


def settings_from(arguments: argparse.Namespace, family: "Family", **over_config: object) -> "Settings":
    from rbafe.core.configuration import resolve_settings

    return resolve_settings(family, arguments.config, over_config | chosen_settings(arguments, family))


def chosen_settings(arguments: argparse.Namespace, family: "Family") -> dict[str, Any]:
    """Those of --set, and those that have an option of their own."""
    from rbafe.core.configuration import checked, parse_assignments

    chosen = parse_assignments(arguments.set)
    # Refused here, or a key such as `out` would be taken for an argument of the API.
    checked(family, {key: value for key, value in chosen.items() if key not in family.settings.model_fields})
    return chosen | {key: value for key in OPTIONS if (value := getattr(arguments, key, None)) is not None}


def toolkit_for(family: "Family") -> "Toolkit":
    from rbafe.core.api.toolkit import Toolkit
    from rbafe.core.backend import start_quietly

    return Toolkit(family, start_quietly)


def execute(
    package: str, parser: argparse.ArgumentParser, command: Callable[["Family", argparse.Namespace], int]
) -> NoReturn:
    arguments = parser.parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a class's name, as on Windows.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = command(importlib.import_module(f"{package}.settings").FAMILY, arguments)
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
    sys.exit(status)


def explain_os_error(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            "The disk is full. Free some space, or point RBAFE_CACHE or --out at a larger disk; "
            "the same command goes on from here."
        )
    return f"Cannot use {error.filename or 'a file'}: {error.strerror or error}."


def _fail(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
