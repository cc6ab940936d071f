"""From predictions to figures. Nothing here imports Keras."""
