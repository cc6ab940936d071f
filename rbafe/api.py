"""RBA-FE from Python."""

import os
from typing import Any

from rbafe.core.model.saved import open_run
from rbafe.core.model.trained import TrainedModel
from rbafe.settings import FAMILY


def load(run: str | os.PathLike[str], **settings: Any) -> TrainedModel:
    """Open a trained run. `settings` change how new recordings are read, such as `participant`."""
    return TrainedModel(open_run(FAMILY, run, settings))
