"""RBA-FE: depression research from speech. Not for diagnosis."""

from typing import TYPE_CHECKING

from rbafe.core.errors import InputError
from rbafe.core.lazy import make_lazy

if TYPE_CHECKING:
    from rbafe import layers
    from rbafe.api import check, evaluate, load, train
    from rbafe.core.api.comparison import compare
    from rbafe.core.api.result import Result
    from rbafe.core.audio.reading import load_audio
    from rbafe.estimators import RbafeClassifier, RbafeEmbedder, RbafeRegressor
    from rbafe.features.extract import extract_features

__version__ = "0.4.0"
__all__ = [
    "InputError",
    "RbafeClassifier",
    "RbafeEmbedder",
    "RbafeRegressor",
    "Result",
    "check",
    "compare",
    "evaluate",
    "extract_features",
    "layers",
    "load",
    "load_audio",
    "train",
]

make_lazy(
    __name__,
    {
        "RbafeClassifier": "rbafe.estimators",
        "RbafeEmbedder": "rbafe.estimators",
        "RbafeRegressor": "rbafe.estimators",
        "Result": "rbafe.core.api.result",
        "check": "rbafe.api",
        "compare": "rbafe.core.api.comparison",
        "evaluate": "rbafe.api",
        "extract_features": "rbafe.features.extract",
        "layers": "rbafe.layers",
        "load": "rbafe.api",
        "load_audio": "rbafe.core.audio.reading",
        "train": "rbafe.api",
    },
)
