"""Transcripts, transcription and language. Nothing here imports Keras."""
