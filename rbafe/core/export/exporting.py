"""From a trained run to a checked export."""

import json
import os
from pathlib import Path

import tensorflow as tf

from rbafe.core.export.card import model_card
from rbafe.core.export.description import describe, takes_text
from rbafe.core.export.destination import CARD, DESCRIPTION, check_destination, written_folder
from rbafe.core.export.self_check import self_check
from rbafe.core.export.serving import write_saved_model
from rbafe.core.isolation import isolated
from rbafe.core.model.saved import SavedRun
from rbafe.core.model.scorer import load_scorer


@isolated()
def export(saved: SavedRun, out: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Write the SavedModel, rbafe.json and the model card to the folder `out`, and return it.

    Nothing appears there unless the SavedModel answers as the Keras model does. `overwrite` replaces an earlier export.
    """
    folder, description = check_destination(out, overwrite=overwrite), describe(saved)
    scorer = load_scorer(saved)
    with written_folder(folder) as partial:
        try:
            write_saved_model(scorer, partial, takes_text=takes_text(saved.family))
        except (tf.errors.ResourceExhaustedError, tf.errors.PermissionDeniedError) as error:
            raise OSError(None, error.message, str(folder)) from error  # TensorFlow's names for a disk's faults
        description["self_check"] = self_check(scorer, partial)
        description["versions"]["tensorflow"] = tf.__version__
        (partial / DESCRIPTION).write_text(json.dumps(description, indent=1, allow_nan=False), "utf-8")
        (partial / CARD).write_text(model_card(description), "utf-8")
    return folder
