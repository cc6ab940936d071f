# The dementia detector on small frozen encoders, for a laptop, with a linear probe over their pooled output.
dementia:
  text_encoder: sentence-transformers/all-MiniLM-L6-v2
  image_encoder: timm/deit_tiny_patch16_224.fb_in1k
  fine_tune: false
  tokens: 128
  width: 64
  context_residual: true
  linear_share: 0.8
  batch_size: 8
  learning_rate: 0.001
  decay: 1
  epochs: 12
  patience: 6
