"""Who speaks when. It needs the extra `diarize`, and nothing here imports Keras."""
