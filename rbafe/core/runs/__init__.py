"""A run before and after training: its job, cached features and folder."""
