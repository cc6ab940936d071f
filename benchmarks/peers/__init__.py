"""The alternatives' side of each row. It runs in their own environment, so it imports neither rbafe nor TensorFlow."""
