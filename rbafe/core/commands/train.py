from argparse import Namespace
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import add_corpus_options, chosen_settings, execute, make_parser, toolkit_for

if TYPE_CHECKING:
    from rbafe.core.model.family import Family


def main(package: str) -> None:
    parser = make_parser(package, "train", "Train a model, and test it on speakers that it has not heard.")
    add_corpus_options(parser)
    parser.add_argument("--init", metavar="RUN", help="start from the weights of a trained run")
    parser.add_argument("--out", metavar="RUN", help="the run's folder (default: a new one under runs/)")
    parser.add_argument("--overwrite", action="store_true", help="replace a run that is already there")
    execute(package, parser, _train)


def _train(family: "Family", arguments: Namespace) -> int:
    options = {"config": arguments.config, "out": arguments.out, "overwrite": arguments.overwrite}
    result = toolkit_for(family).train(**options, **chosen_settings(arguments, family))
    print(f"\n{result}\n\nSaved in {result.folder}. model.keras is {result.record['model']}.", flush=True)
    from rbafe.core.model.engine import prepare_predictions
    from rbafe.core.model.saved import open_run

    prepare_predictions(open_run(family, result.folder, {}))
    return 0
