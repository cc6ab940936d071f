"""The dementia detector from Python."""

import os
from typing import Any

from dementia.settings import FAMILY
from rbafe.core.model.saved import open_run
from rbafe.core.model.trained import TrainedModel


def load(run: str | os.PathLike[str], **settings: Any) -> TrainedModel:
    """Open a trained run. `settings` change how new recordings are read, such as `asr_model`."""
    return TrainedModel(open_run(FAMILY, run, settings))
