"""Errors, files, tables' cells, progress, the disk cache and the model hub."""
