import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import add_set_option, execute, make_parser

if TYPE_CHECKING:
    from rbafe.core.model.family import Family


def main(package: str) -> None:
    parser = make_parser(package, "predict", "Score recordings with a trained run, as CSV on standard output.")
    parser.add_argument("run", metavar="RUN", help="the folder that train wrote")
    parser.add_argument("inputs", nargs="+", metavar="FILE|FOLDER|MANIFEST")
    add_set_option(parser)
    execute(package, parser, _predict)


def _predict(family: "Family", arguments: Namespace) -> int:
    from rbafe.core.backend import start_quietly
    from rbafe.core.configuration import parse_assignments
    from rbafe.core.inputs import list_recordings
    from rbafe.core.model.saved import open_run
    from rbafe.core.progress import tell
    from rbafe.core.spreadsheet import to_csv

    saved = open_run(family, arguments.run, parse_assignments(arguments.set))
    recordings = list_recordings(arguments.inputs, saved.settings)
    if saved.about["synthetic"]:
        tell("Note: this model was trained on synthetic voices, so its answers say nothing about real people.")
    start_quietly()
    from rbafe.core.model.trained import TrainedModel

    table = TrainedModel(saved).predict_recordings(recordings)
    sys.stdout.buffer.write(to_csv(table).encode("utf-8", "surrogateescape"))
    if failed := int(table.prediction.isna().sum()):
        tell(f"{failed} of {len(table)} recordings could not be scored; the note column says why.")
    return 1 if failed else 0
