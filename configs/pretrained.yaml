# Frozen encoders inside either model, with augmented copies and a linear probe stacked over their layers.
speech_encoder: [openai/whisper-tiny, facebook/wav2vec2-base-960h]
text_encoder: sentence-transformers/all-mpnet-base-v2
sample_rate: 16000
copies: 4
copy_seconds: 5
linear_share: auto
epochs: 8
rbafe:
  min_steps: 1
  refit_epochs: 0
  auxiliary_weight: 0
dementia:
  patience: 3
  fine_tune: false
  tokens: 256
  width: 64
  context_residual: true
  batch_size: 16
  learning_rate: 0.001
  decay: 1
