"""Our speed beside the alternatives: `python -m benchmarks --help`."""
