"""RBA-FE: depression research from speech."""

__version__ = "0.1.0"
