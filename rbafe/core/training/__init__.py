"""Batches, the trainer, and the loop over folds."""
