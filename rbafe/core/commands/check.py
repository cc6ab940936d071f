from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import (
    add_corpus_options,
    chosen_settings,
    execute,
    make_parser,
    settings_from,
    toolkit_for,
)
from rbafe.core.errors import InputError

if TYPE_CHECKING:
    from rbafe.core.model.family import Family


def main(package: str) -> None:
    parser = make_parser(package, "check", "Audit a corpus before training. It fails if training would refuse it.")
    add_corpus_options(parser)
    parser.add_argument("--manifest", metavar="OUT.csv", type=Path, help="write the table as it was loaded")
    parser.add_argument("--overwrite", action="store_true", help="replace a table that is already there")
    execute(package, parser, _check)


def _check(family: "Family", arguments: Namespace) -> int:
    from rbafe.core.commands.written_manifest import require_writable, write_manifest
    from rbafe.core.spreadsheet import to_csv

    if out := arguments.manifest:
        require_writable(out, settings_from(arguments, family).dataset, overwrite=arguments.overwrite)
    check = toolkit_for(family).check(config=arguments.config, **chosen_settings(arguments, family))
    print(check.findings, flush=True)
    if out:
        write_manifest(out, to_csv(check.manifest))
    if check.problems:
        raise InputError(check.conclusion)
    print(check.conclusion)
    return 0
