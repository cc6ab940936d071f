from argparse import Namespace
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import add_corpus_options, execute, make_parser, settings_from

if TYPE_CHECKING:
    from rbafe.core.model.family import Family


def main(package: str) -> None:
    parser = make_parser(package, "train", "Train a model, and test it on speakers that it has not heard.")
    add_corpus_options(parser)
    parser.add_argument("--out", metavar="RUN", help="the run's folder (default: a new one under runs/)")
    parser.add_argument("--overwrite", action="store_true", help="replace a run that is already there")
    execute(package, parser, _train)


def _train(family: "Family", arguments: Namespace) -> int:
    from rbafe.core.backend import start_quietly
    from rbafe.core.configuration import to_yaml
    from rbafe.core.training.job import prepare, run_name, with_absolute_paths
    from rbafe.core.training.run_folder import choose_folder

    settings = with_absolute_paths(settings_from(arguments, family))
    folder = choose_folder(arguments.out, run_name(settings), to_yaml(settings), overwrite=arguments.overwrite)
    job = prepare(family, settings)
    start_quietly()
    from rbafe.core.evaluation.results import results_table
    from rbafe.core.training.runner import run

    record = run(job, folder)
    print(f"\n{results_table(record)}\n\nSaved in {folder}. model.keras is {record['model']}.")
    return 0
