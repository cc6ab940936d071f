import importlib
import importlib.util
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import add_corpus_options, execute, make_parser, settings_from
from rbafe.core.errors import InputError

if TYPE_CHECKING:
    from rbafe.core.model.family import Family
    from rbafe.core.settings import Settings
    from rbafe.core.tuning.plan import Method


def main(package: str) -> None:
    parser = make_parser(package, "tune", "Search for settings within the training speakers, then train and test.")
    add_corpus_options(parser)
    parser.add_argument("--space", metavar="FILE", type=Path, help="what to search (default: around the recipe)")
    parser.add_argument("--trials", metavar="N", type=int, default=20, help="trials for each fold (default: 20)")
    parser.add_argument("--inner-folds", metavar="N", type=int, default=3, help="folds that score a trial (default: 3)")
    parser.add_argument("--metric", metavar="NAME", help="what to choose by (default: auc, or rmse for a score)")
    parser.add_argument("--out", metavar="RUN", type=Path, help="the run's folder (default: runs/NAME-tuned)")
    parser.add_argument("--overwrite", action="store_true", help="replace a run that is already there")
    execute(package, parser, _tune)


def _tune(family: "Family", arguments: Namespace) -> int:
    if importlib.util.find_spec("optuna") is None:
        raise InputError('Tuning needs Optuna; install it with pip install "rbafe[tune]".')
    import optuna

    from rbafe.core.backend import start_quietly
    from rbafe.core.progress import tell
    from rbafe.core.training.job import for_corpus, prepare
    from rbafe.core.training.run_folder import SEARCH
    from rbafe.core.tuning.folder import claimed_tuned_folder
    from rbafe.core.tuning.plan import plan_searches

    settings = for_corpus(family, settings_from(arguments, family))
    method = _method(family, settings, arguments)
    with claimed_tuned_folder(arguments.out, settings, method, overwrite=arguments.overwrite) as folder:
        job = prepare(family, settings)
        searches = plan_searches(job, method)
        tell(
            f"Searching {', '.join(method.space)}, with up to {len(searches) * method.trials * method.inner_folds} "
            f"networks: {method.trials} trials of {method.inner_folds} inner folds, for {len(searches)} outer."
        )
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        start_quietly()
        from rbafe.core.evaluation.wording import results_table
        from rbafe.core.tuning.tuned_run import tune

        record = tune(job, method, searches, folder)
    print(f"\n{results_table(record)}\n\nSaved in {folder}. model.keras is {record['model']}.")
    print(f"The trials and the chosen settings are in {folder / SEARCH}.")
    return 0


def _method(family: "Family", settings: "Settings", arguments: Namespace) -> "Method":
    from rbafe.core.configuration import parse_assignments
    from rbafe.core.tuning.plan import Method
    from rbafe.core.tuning.space import read_space

    if min(arguments.trials, arguments.inner_folds) < 2:
        raise InputError("--trials and --inner-folds must each be 2 or more.")
    module = importlib.import_module(f"{family.name}.search_space")
    if arguments.space:
        space = read_space(arguments.space, family, module.SEARCHABLE)
    else:
        fixed = parse_assignments(arguments.set)
        space = {name: values for name, values in module.default_space(settings).items() if name not in fixed}
    if not space:
        raise InputError("--set fixes every setting of the default search; leave some out, or give --space.")
    return Method(space, arguments.trials, arguments.inner_folds, arguments.metric)
