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
    execute(package, parser, _check)


def _check(family: "Family", arguments: Namespace) -> int:
    from rbafe.core.files import write_text
    from rbafe.core.spreadsheet import to_csv

    dataset, out = settings_from(arguments, family).dataset, arguments.manifest
    if out and out.exists() and out.resolve() == Path(dataset or "").resolve():
        raise InputError(f"--manifest would overwrite {out}, which is being checked; give another name.")
    check = toolkit_for(family).check(config=arguments.config, **chosen_settings(arguments, family))
    print(check.findings, flush=True)
    if out:
        write_text(out, to_csv(check.manifest))
    if check.problems:
        raise InputError(check.conclusion)
    print(check.conclusion)
    return 0
