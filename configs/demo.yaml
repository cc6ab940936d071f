# Synthetic voices, and just enough training to show that everything runs.
repeats: 1
rbafe:
  epochs: 5
  refit_epochs: 2
  copies: 2
dementia:
  text_encoder: random
  image_encoder: random
  fine_tune: false
  tokens: 64
  batch_size: 16
  learning_rate: 0.005
  decay: 1
  epochs: 8
