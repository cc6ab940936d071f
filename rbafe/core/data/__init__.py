"""Recordings, speakers, turns, targets and splits."""
