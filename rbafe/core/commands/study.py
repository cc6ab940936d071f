from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import add_corpus_options, execute, make_parser, settings_from

if TYPE_CHECKING:
    from rbafe.core.model.family import Family


def main(package: str, names: Sequence[str], *, catalogue: str, folders: Mapping[str, str]) -> None:
    """`catalogue` is a module with a function for each name. `folders` are further options, with their help."""
    parser = make_parser(package, "study", "Run one of the paper's experiments, and compare its models in a report.")
    parser.add_argument("study", choices=names)
    add_corpus_options(parser)
    for option, meaning in folders.items():
        parser.add_argument(f"--{option}", metavar="DIR", type=Path, help=meaning)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="the study's folder")
    parser.add_argument("--overwrite", action="store_true", help="replace a study there, keeping the runs that match")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="make the runs on this Dask cluster: tcp://HOST:PORT")
    execute(package, parser, partial(_study, catalogue, list(folders)))


def _study(catalogue: str, folders: Sequence[str], family: "Family", arguments: Namespace) -> int:
    from rbafe.core.backend import start_quietly
    from rbafe.core.progress import tell
    from rbafe.core.studies.cluster import connection, run_on_cluster
    from rbafe.core.studies.order import Order
    from rbafe.core.studies.plan import plan_study
    from rbafe.core.studies.report import write_study_report
    from rbafe.core.training.job import for_corpus
    from rbafe.core.training.run_folder import REPORT

    # The linear path is the same in every arm, and would hide their differences.
    settings = for_corpus(family, settings_from(arguments, family, linear_share=0))
    order = Order(
        package=family.name,
        catalogue=catalogue,
        name=arguments.study,
        options={option: folder for option in folders if (folder := getattr(arguments, option))},
        settings=settings.model_dump(mode="json", exclude_unset=True),
        folder=arguments.out,
    )
    study = order.study()
    with nullcontext() if arguments.scheduler is None else connection(arguments.scheduler) as client:
        runs = plan_study(family, study, settings, arguments.out, overwrite=arguments.overwrite)
        left, networks = sum(not run.is_finished() for run in runs), len(runs[0].job.plan.folds)
        tell(f"This study has {len(runs)} runs, {left} still to make. Each trains {networks} networks (folds x seeds).")
        if client:
            run_on_cluster(client, order, runs)
    start_quietly()
    from rbafe.core.studies.running import read_outcomes, run_arms

    summary = write_study_report(arguments.out, study, read_outcomes(runs) if client else run_arms(study, runs))
    print(f"\n{summary}\n\nThe report is {arguments.out / REPORT}.")
    return 0
