"""The BERT + DeiT dementia detector, fused by optimal transport. For research, not diagnosis."""

from rbafe.core.errors import InputError
from rbafe.core.lazy import lazy_names

__all__ = ["InputError", "layers", "load", "read_transcript"]

__getattr__ = lazy_names(
    __name__, {"layers": "dementia.layers", "load": "dementia.api", "read_transcript": "dementia.transcripts"}
)
