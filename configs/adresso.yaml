# The dementia paper's protocol with its best model on ADReSSo, whose transcripts Whisper writes.
dementia:
  extends: adress
  fusion: co_attention
