"""The pretrained text and image encoders, each from a Hugging Face name, a folder, or "random"."""

from dementia.encoders.image import ImageEncoder, load_image_encoder
from dementia.encoders.text import TextEncoder, load_text_encoder

__all__ = ["ImageEncoder", "TextEncoder", "load_image_encoder", "load_text_encoder"]
