# The dementia detector on small frozen encoders, for a laptop.
dementia:
  text_encoder: sentence-transformers/all-MiniLM-L6-v2
  image_encoder: timm/deit_tiny_patch16_224.fb_in1k
  fine_tune: false
  tokens: 128
  width: 64
  batch_size: 8
  learning_rate: 0.001
  decay: 1
