"""Whole tasks, from a job to a finished folder."""
