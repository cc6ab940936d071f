"""Faster ways to train the layers on TensorFlow. Each gives what the plain layer does, and is tested against it."""
