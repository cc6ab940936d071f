import importlib
from argparse import Namespace
from collections.abc import Mapping, Sequence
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
    execute(package, parser, partial(_study, catalogue, list(folders)))


def _study(catalogue: str, folders: Sequence[str], family: "Family", arguments: Namespace) -> int:
    import inspect

    from rbafe.core.backend import start_quietly
    from rbafe.core.errors import InputError
    from rbafe.core.progress import tell
    from rbafe.core.studies.plan import plan_study
    from rbafe.core.studies.report import write_study_report
    from rbafe.core.training.job import with_absolute_paths
    from rbafe.core.training.run_folder import REPORT

    make = getattr(importlib.import_module(catalogue), arguments.study)
    given = {option: folder for option in folders if (folder := getattr(arguments, option))}
    if unused := given.keys() - inspect.signature(make).parameters.keys():
        raise InputError(f"The {arguments.study} study has no use for --{min(unused)}; leave it out.")
    study = make(**given)
    # The linear path is the same in every arm, and would hide their differences.
    settings = with_absolute_paths(settings_from(arguments, family, linear_share=0))
    runs = plan_study(family, study, settings, arguments.out, overwrite=arguments.overwrite)
    left, networks = sum(not run.is_finished() for run in runs), len(runs[0].job.plan.folds)
    tell(f"This study has {len(runs)} runs, {left} still to make. Each trains {networks} networks (folds x seeds).")
    start_quietly()
    from rbafe.core.studies.running import run_arms

    summary = write_study_report(arguments.out, study, run_arms(study, runs))
    print(f"\n{summary}\n\nThe report is {arguments.out / REPORT}.")
    return 0
