"""Signal processing as Keras layers."""
