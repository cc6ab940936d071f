from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import add_corpus_options, execute, make_parser, settings_from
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
    from rbafe.core.training.job import audit_corpus, findings, plan_folds

    settings, out = settings_from(arguments, family), arguments.manifest
    if out and out.exists() and out.resolve() == Path(settings.dataset or "").resolve():
        raise InputError(f"--manifest would overwrite {out}, which is being checked; give another name.")
    checked = audit_corpus(family, settings)
    print(findings(checked), flush=True)
    if out:
        write_text(out, to_csv(checked.table()))
    checked.refuse_if_unfit()
    _, plan = plan_folds(checked, settings)
    print(f"No problems. Training would test on {plan.protocol}.")
    return 0
