"""RBA-FE's layers. Importing this module lets Keras load models that hold them."""

from rbafe.layers.cell import ARSLIFCell
from rbafe.layers.lstm import ARSLIFBiLSTM
from rbafe.layers.tcnn import TCNN

__all__ = ["TCNN", "ARSLIFBiLSTM", "ARSLIFCell"]
