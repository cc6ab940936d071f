"""The layers of the dementia detector, from the encoders' outputs to the logits. Equation numbers are the paper's."""

from dementia.layers.context_attention import ContextAttention
from dementia.layers.detector import Detector
from dementia.layers.fusion import AttentionFusion, CoAttentionFusion, ConcatFusion
from dementia.layers.gated_attention import GatedAttention
from dementia.layers.transport import ExactTransport
from dementia.layers.transport_kernel import TransportKernel

__all__ = [
    "AttentionFusion",
    "CoAttentionFusion",
    "ConcatFusion",
    "ContextAttention",
    "Detector",
    "ExactTransport",
    "GatedAttention",
    "TransportKernel",
]
