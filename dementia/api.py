"""The dementia detector from Python."""

import os
from typing import TYPE_CHECKING, Any

from dementia.settings import FAMILY
from rbafe.core.api.toolkit import Toolkit, plain_values
from rbafe.core.model.saved import open_run

if TYPE_CHECKING:
    from rbafe.core.api.model import Model

_toolkit = Toolkit(FAMILY)
check, evaluate, train = _toolkit.check, _toolkit.evaluate, _toolkit.train


def load(run: str | os.PathLike[str], **settings: Any) -> "Model":
    """Open a trained run. `settings` change how new recordings are read, such as `asr_model`."""
    saved = open_run(FAMILY, os.fspath(run), plain_values(settings))
    from rbafe.core.api.model import Model

    return Model(saved)
