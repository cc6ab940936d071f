from argparse import Namespace
from typing import TYPE_CHECKING

from rbafe.core.commands.shell import execute, make_parser

if TYPE_CHECKING:
    from rbafe.core.model.family import Family


def main(package: str) -> None:
    parser = make_parser(package, "export", "Write a trained run as a SavedModel that needs TensorFlow alone.")
    parser.add_argument("run", metavar="RUN", help="the folder that train wrote")
    parser.add_argument("out", metavar="OUT", help="a new folder for the SavedModel and its model card")
    parser.add_argument("--overwrite", action="store_true", help="replace an export that is already there")
    execute(package, parser, _export)


def _export(family: "Family", arguments: Namespace) -> int:
    from rbafe.core.backend import start_quietly
    from rbafe.core.export.destination import CARD, check_destination
    from rbafe.core.model.saved import open_run
    from rbafe.core.progress import tell

    saved = open_run(family, arguments.run, {})
    check_destination(arguments.out, overwrite=arguments.overwrite)
    tell("Exporting, and checking the export against the Keras model.")
    start_quietly()
    from rbafe.core.export.exporting import export
    from rbafe.core.export.self_check import ExportError

    try:
        folder = export(saved, arguments.out, overwrite=arguments.overwrite)
    except ExportError as error:
        tell(f"Error: The export failed its check, so nothing was written: {error}. Please report this as a bug.")
        return 1
    print(f"Saved in {folder}, and it agrees with the Keras model. It takes audio at {saved.settings.sample_rate} Hz.")
    print(f"Read {folder / CARD} before passing it on.")
    return 0
