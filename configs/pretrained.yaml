# Whisper's frozen encoder inside either model, with augmented copies and a linear probe over its pooled layers.
speech_encoder: openai/whisper-tiny
sample_rate: 16000
copies: 4
linear_share: 0.8
epochs: 8
rbafe:
  min_steps: 1
  refit_epochs: 0
  auxiliary_weight: 0
dementia:
  patience: 3
  text_encoder: sentence-transformers/all-MiniLM-L6-v2
  fine_tune: false
  tokens: 128
  width: 64
  context_residual: true
  batch_size: 16
  learning_rate: 0.001
  decay: 1
