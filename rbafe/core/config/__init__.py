"""Settings, limits, and what a model says of itself."""
