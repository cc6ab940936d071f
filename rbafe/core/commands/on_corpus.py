"""The commands that take a corpus."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rbafe.core.commands.shell import add_corpus_options, add_output_options, add_set_option, execute, make_parser
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.spreadsheet import to_csv

if TYPE_CHECKING:
    from rbafe.core.api.toolkit import Toolkit


def check(package: str) -> None:
    parser = make_parser(package, "check", "Audit a corpus before training. It fails if training would refuse it.")
    add_corpus_options(parser)
    parser.add_argument("--manifest", metavar="OUT.csv", type=Path, help="write the table as it was loaded")
    parser.add_argument("--overwrite", action="store_true", help="replace a table that is already there")
    execute(package, parser, _check)


def _check(toolkit: "Toolkit", overwrite: bool, manifest: Path | None = None, **options: Any) -> None:
    from rbafe.core.corpora.written_manifest import require_writable, write_manifest

    if manifest:
        require_writable(manifest, [options.get("dataset", "")], option="--manifest", overwrite=overwrite)
    found = toolkit.check(**options)
    print(found.findings, flush=True)
    if manifest:
        write_manifest(manifest, to_csv(found.manifest))
    if found.problems:
        raise InputError(found.conclusion)
    print(found.conclusion)


def train(package: str) -> None:
    parser = make_parser(package, "train", "Train a model, and test it on held-out speakers.")
    add_corpus_options(parser)
    parser.add_argument("--init", metavar="RUN", help="start from the weights of a trained run")
    add_output_options(parser, "RUN", "run", "a new one under runs/")
    execute(package, parser, _train)


def _train(toolkit: "Toolkit", **options: Any) -> None:
    result = toolkit.train(**options)
    print(f"\n{result}\n\nSaved in {result.folder}. model.keras is {result.record['model']}.")


def evaluate(package: str) -> None:
    parser = make_parser(
        package, "evaluate", "Test a trained run on another corpus, leaving out speakers it was trained on."
    )
    parser.add_argument("run", metavar="RUN", help="the folder that train wrote")
    parser.add_argument("--dataset", metavar="NAME|MANIFEST", required=True, help="a manifest or a known corpus")
    parser.add_argument("--data", metavar="DIR", help="a named corpus's folder (else $RBAFE_DATA/NAME, data/NAME)")
    parser.add_argument(
        "--target", metavar="COLUMN", help="the truth (default: the run's column, else label, else score)"
    )
    add_set_option(parser)
    add_output_options(parser, "DIR", "evaluation")
    parser.add_argument(
        "--different-people", action="store_const", const=True, help="the same id in a manifest is someone else"
    )
    parser.add_argument("--same-scale", action="store_true", help="the scores are on the scale that the run learnt")
    execute(package, parser, _evaluate)


def _evaluate(toolkit: "Toolkit", **options: Any) -> None:
    result = toolkit.evaluate(**options)
    print(f"\n{result}\n\nSaved in {result.folder}.")


def tune(package: str) -> None:
    parser = make_parser(package, "tune", "Search for settings within the training speakers, then train and test.")
    add_corpus_options(parser)
    parser.add_argument("--space", metavar="FILE", type=Path, help="what to search (default: around the recipe)")
    parser.add_argument("--trials", metavar="N", type=int, default=20, help="trials for each fold (default: 20)")
    parser.add_argument("--inner-folds", metavar="N", type=int, default=3, help="folds that score a trial (default: 3)")
    parser.add_argument("--metric", metavar="NAME", help="what to choose by (default: auc, or rmse for a score)")
    add_output_options(parser, "RUN", "run", "runs/NAME-tuned")
    execute(package, parser, _tune)


def _tune(toolkit: "Toolkit", **options: Any) -> None:
    result = toolkit.tune(**options)
    print(f"\n{result}\n\nSaved in {result.folder}. model.keras is {result.record['model']}.")
    print(f"The trials and the chosen settings are in {result.folder / 'search'}.")


def study(package: str, names: Sequence[str], **folders: str) -> None:
    """`folders` are further options, with their help."""
    parser = make_parser(package, "study", "Run one of the paper's experiments, and compare its models in a report.")
    parser.add_argument("study", choices=names)
    add_corpus_options(parser)
    for option, meaning in folders.items():
        parser.add_argument(f"--{option}", metavar="DIR", type=Path, help=meaning)
    add_output_options(parser, "DIR", "study")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="make the runs on this Dask cluster: tcp://HOST:PORT")
    execute(package, parser, partial(_study, list(folders)))


def _study(folder_options: Sequence[str], toolkit: "Toolkit", **options: Any) -> None:
    folders = {name: options.pop(name) for name in folder_options if name in options}
    summary = toolkit.study(options.pop("study"), folders=folders, **options)
    print(f"\n{summary}\n\nThe report is {Path(options['out'], 'report.html')}.")
