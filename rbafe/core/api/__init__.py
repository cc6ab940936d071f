"""The Python API of both models, on which the commands are built."""
