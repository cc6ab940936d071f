"""From files on disk to a table of recordings. Nothing here imports Keras."""
