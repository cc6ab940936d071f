"""What both models share. It imports neither."""
