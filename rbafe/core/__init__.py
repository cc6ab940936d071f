"""What both models share. It imports neither."""

__version__ = "0.4.0"
