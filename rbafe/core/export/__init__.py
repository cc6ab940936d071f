"""A trained run as a SavedModel that needs TensorFlow alone, with its description and model card."""
