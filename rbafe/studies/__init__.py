"""The experiments of the RBA-FE paper."""
