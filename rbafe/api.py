"""RBA-FE from Python."""

import os
from typing import TYPE_CHECKING, Any

from rbafe.core.api.toolkit import Toolkit
from rbafe.settings import SPEC

if TYPE_CHECKING:
    from rbafe.embedding import RbafeModel

_toolkit = Toolkit(SPEC)
check, evaluate, train = _toolkit.check, _toolkit.evaluate, _toolkit.train
prepare, diarize, measures = _toolkit.prepare, _toolkit.diarize, _toolkit.measures


def load(run: str | os.PathLike[str], **settings: Any) -> "RbafeModel":
    """Open a trained run. `settings` change how new recordings are read, such as `participant`."""
    saved = _toolkit.open(run, settings)
    from rbafe.embedding import RbafeModel

    return RbafeModel(saved)
