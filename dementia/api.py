"""The dementia detector from Python."""

import os
from typing import TYPE_CHECKING, Any

from dementia.settings import SPEC
from rbafe.core.api.toolkit import Toolkit

if TYPE_CHECKING:
    from rbafe.core.api.trained_model import TrainedModel

_toolkit = Toolkit(SPEC)
check, evaluate, train = _toolkit.check, _toolkit.evaluate, _toolkit.train
prepare, diarize, measures = _toolkit.prepare, _toolkit.diarize, _toolkit.measures


def load(run: str | os.PathLike[str], **settings: Any) -> "TrainedModel":
    """Open a trained run. `settings` change how new recordings are read, such as `asr_model`."""
    saved = _toolkit.open(run, settings)
    from rbafe.core.api.trained_model import TrainedModel

    return TrainedModel(saved)
