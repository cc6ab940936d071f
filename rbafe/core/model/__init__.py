"""What a model is made of, and how a saved one is opened."""
