"""Reports: one offline page each, with its figures and tables beside it. Nothing here imports Keras."""
