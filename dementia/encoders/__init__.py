"""The pretrained image encoders, from a Hugging Face name, a folder, or "random"."""
