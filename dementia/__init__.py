"""The BERT + DeiT dementia detector, fused by optimal transport. For research, not diagnosis."""

from typing import TYPE_CHECKING

from rbafe import __version__
from rbafe.core.errors import InputError
from rbafe.core.lazy import make_lazy

if TYPE_CHECKING:
    from dementia import layers
    from dementia.api import check, evaluate, load, train
    from dementia.estimators import DementiaClassifier, DementiaRegressor
    from rbafe.core.api.comparison import compare
    from rbafe.core.api.result import Result
    from rbafe.core.text.reading import read_transcript


__all__ = [
    "DementiaClassifier",
    "DementiaRegressor",
    "InputError",
    "Result",
    "__version__",
    "check",
    "compare",
    "evaluate",
    "layers",
    "load",
    "read_transcript",
    "train",
]

make_lazy(
    __name__,
    {
        "DementiaClassifier": "dementia.estimators",
        "DementiaRegressor": "dementia.estimators",
        "Result": "rbafe.core.api.result",
        "check": "dementia.api",
        "compare": "rbafe.core.api.comparison",
        "evaluate": "dementia.api",
        "layers": "dementia.layers",
        "load": "dementia.api",
        "read_transcript": "rbafe.core.text.reading",
        "train": "dementia.api",
    },
)
