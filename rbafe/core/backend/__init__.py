"""TensorFlow's start-up, loops, tracing and devices."""
