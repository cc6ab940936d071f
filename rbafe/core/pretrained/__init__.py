"""Pretrained models, from a Hugging Face name or a folder."""
