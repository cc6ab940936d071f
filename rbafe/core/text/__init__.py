"""Transcripts: who said which words."""
