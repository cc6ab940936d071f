# Synthetic voices, and just enough training to show that everything runs.
repeats: 1
rbafe:
  epochs: 12
dementia:
  text_encoder: random
  image_encoder: random
  tokens: 128
  batch_size: 8
  learning_rate: 0.002
  decay: 1
  epochs: 10
