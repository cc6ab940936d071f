"""From a checked corpus to a finished run."""
