"""The commands of both packages. Each parses its arguments first, so that `--help` imports nothing heavy."""
