"""RBA-FE: depression research from speech. Not for diagnosis."""

from rbafe.core.errors import InputError
from rbafe.core.lazy import lazy_names

__version__ = "0.1.0"
__all__ = ["InputError", "extract_features", "layers", "load", "load_audio"]

__getattr__ = lazy_names(
    __name__,
    {
        "extract_features": "rbafe.features.extract",
        "layers": "rbafe.layers",
        "load": "rbafe.api",
        "load_audio": "rbafe.core.audio.reading",
    },
)
