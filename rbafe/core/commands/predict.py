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
    parser.add_argument("--explain", action="store_true", help="also write a page on what moved each prediction")
    parser.add_argument("--page", metavar="FILE|FOLDER", help="where that page goes (default: ./explanation.html)")
    add_set_option(parser)
    execute(package, parser, _predict)


def _predict(family: "Family", arguments: Namespace) -> int:
    from rbafe.core.backend import start_quietly
    from rbafe.core.configuration import parse_assignments
    from rbafe.core.explain.destination import choose_page
    from rbafe.core.inputs import list_recordings
    from rbafe.core.model.saved import open_run
    from rbafe.core.progress import tell
    from rbafe.core.spreadsheet import to_csv

    saved = open_run(family, arguments.run, parse_assignments(arguments.set))
    recordings = list_recordings(arguments.inputs, saved.settings)
    page = choose_page(arguments.page, len(recordings)) if arguments.explain or arguments.page else None
    if saved.about["synthetic"]:
        tell("Note: this model was trained on synthetic voices, so its answers say nothing about real people.")
    start_quietly()
    from rbafe.core.model.trained import TrainedModel

    model = TrainedModel(saved)
    table = model.predict_recordings(recordings)
    sys.stdout.buffer.write(to_csv(table).encode("utf-8", "surrogateescape"))
    if failed := int(table.prediction.isna().sum()):
        tell(f"{failed} of {len(table)} recordings could not be scored; the note column says why.")
    if page:
        from rbafe.core.explain.explaining import explain_to_page

        sys.stdout.flush()
        explain_to_page(model, recordings, page)
    return 1 if failed else 0
