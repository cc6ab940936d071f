"""What can be found wrong with a corpus before training."""
