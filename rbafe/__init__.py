"""RBA-FE: depression research from speech. Not for diagnosis."""

from typing import TYPE_CHECKING

from rbafe.core import __version__
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.lazy import make_lazy

if TYPE_CHECKING:
    from rbafe import layers
    from rbafe.api import check, diarize, evaluate, load, measures, prepare, train
    from rbafe.core.api.result import Result, compare
    from rbafe.core.audio.reading import load_audio
    from rbafe.estimators import RbafeClassifier, RbafeEmbedder, RbafeRegressor
    from rbafe.features.extract import extract_features

__all__ = [
    "InputError",
    "RbafeClassifier",
    "RbafeEmbedder",
    "RbafeRegressor",
    "Result",
    "__version__",
    "check",
    "compare",
    "diarize",
    "evaluate",
    "extract_features",
    "layers",
    "load",
    "load_audio",
    "measures",
    "prepare",
    "train",
]

make_lazy(__name__)
