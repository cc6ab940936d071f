"""The BERT + DeiT dementia detector, fused by optimal transport. For research, not diagnosis."""

from typing import TYPE_CHECKING

from rbafe.core import __version__
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.lazy import make_lazy

if TYPE_CHECKING:
    from dementia import layers
    from dementia.api import check, diarize, evaluate, load, measures, prepare, train
    from dementia.estimators import DementiaClassifier, DementiaRegressor
    from rbafe.core.api.result import Result, compare
    from rbafe.core.text.reading import read_transcript


__all__ = [
    "DementiaClassifier",
    "DementiaRegressor",
    "InputError",
    "Result",
    "__version__",
    "check",
    "compare",
    "diarize",
    "evaluate",
    "layers",
    "load",
    "measures",
    "prepare",
    "read_transcript",
    "train",
]

make_lazy(__name__)
