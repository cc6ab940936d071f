"""Pretrained speech and text encoders, from a Hugging Face name or a folder."""
