"""A search over settings, nested inside each fold's training speakers."""
