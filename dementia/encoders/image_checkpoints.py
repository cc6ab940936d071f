"""Where transformers and timm keep the parts of a Vision Transformer."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbafe.core.pretrained.checkpoint import Checkpoint
from rbafe.core.pretrained.transformer import BlockParts, Weights, shape_from_config
from rbafe.core.utils.hub import read_config

_VIT_BLOCK = BlockParts(
    query="attention.attention.query",
    key="attention.attention.key",
    value="attention.attention.value",
    attention_output="attention.output.dense",
    attention_norm="layernorm_before",
    mlp_norm="layernorm_after",
    mlp_input="intermediate.dense",
    mlp_output="output.dense",
)
_DINOV2_BLOCK = _VIT_BLOCK._replace(attention_norm="norm1", mlp_norm="norm2", mlp_input="mlp.fc1", mlp_output="mlp.fc2")
_TIMM_BLOCK = _DINOV2_BLOCK._replace(query="attn.q", key="attn.k", value="attn.v", attention_output="attn.proj")
_DEIT_HEAD_WIDTH = 64  # in every size of DeiT; timm's config does not give the number of heads


@dataclass(frozen=True)
class ImageCheckpoint:
    shape: dict[str, Any]  # the arguments of `Transformer`
    weights: Weights
    prefix_tokens: list[np.ndarray]
    positions: np.ndarray
    # Names in `weights`:
    patches: str
    norm: str
    blocks: str
    block_names: BlockParts

    def positions_for(self, side: int) -> np.ndarray:
        """Position embeddings for a grid of `side` by `side` patches, after the prefix tokens added to their own."""
        prefix, grid = np.split(self.positions[0], [len(self.prefix_tokens)])
        stored_side = math.isqrt(len(grid))
        resize = _bicubic(stored_side, side)
        grid = np.einsum("ia,jb,abd->ijd", resize, resize, grid.reshape(stored_side, stored_side, -1), optimize=True)
        return np.concatenate([prefix + np.concatenate(self.prefix_tokens, axis=1)[0], grid.reshape(side * side, -1)])


def _bicubic(source: int, target: int) -> np.ndarray:
    """PyTorch's bicubic resizing as a matrix (target, source). Keras's differs from it, and between backends."""
    centres = (np.arange(target)[:, None] + 0.5) * source / target - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    x, a = np.abs(taps - centres), -0.75
    weights = np.where(x <= 1, ((a + 2) * x - (a + 3)) * x**2 + 1, a * (((x - 5) * x + 8) * x - 4))
    return np.einsum("tk,tks->ts", weights, np.eye(source)[taps.clip(0, source - 1)])


def read_image_checkpoint(model: str) -> ImageCheckpoint:
    config = read_config(model)
    if config.get("model_type") in ("deit", "vit", "dinov2"):
        return _from_transformers(config, Checkpoint(model))
    if config.get("architecture", "").startswith("deit_"):
        return _from_timm(Checkpoint(model))
    raise ValueError("it is not a DeiT, ViT or DINOv2")


def _from_transformers(config: dict[str, Any], stored: Weights) -> ImageCheckpoint:
    kind, shape = config["model_type"], shape_from_config(config)
    weights = {key.removeprefix(f"{kind}."): value for key, value in stored.items()}
    names = _DINOV2_BLOCK if kind == "dinov2" else _VIT_BLOCK
    if kind == "dinov2":
        # A layer scale multiplies the output of a dense layer, so it can be folded into that layer.
        for block in (f"encoder.layer.{index}" for index in range(shape["depth"])):
            for number, dense in ((1, names.attention_output), (2, names.mlp_output)):
                scale = weights[f"{block}.layer_scale{number}.lambda1"]
                weights[f"{block}.{dense}.weight"] = weights[f"{block}.{dense}.weight"] * scale[:, None]
                weights[f"{block}.{dense}.bias"] = weights[f"{block}.{dense}.bias"] * scale
    tokens = ("cls_token", "distillation_token") if kind == "deit" else ("cls_token",)
    return ImageCheckpoint(
        shape,
        weights,
        prefix_tokens=[weights[f"embeddings.{token}"] for token in tokens],
        positions=weights["embeddings.position_embeddings"],
        patches="embeddings.patch_embeddings.projection",
        norm="layernorm",
        blocks="encoder.layer",
        block_names=names,
    )


def _from_timm(stored: Weights) -> ImageCheckpoint:
    weights = dict(stored)
    for key, joined in stored.items():
        if ".qkv." in key:
            weights |= {key.replace("qkv", name): part for name, part in zip("qkv", np.split(joined, 3), strict=True)}
    mlp_width, width = weights["blocks.0.mlp.fc1.weight"].shape
    depth = sum(key.endswith(".qkv.weight") for key in stored)
    heads = width // _DEIT_HEAD_WIDTH
    return ImageCheckpoint(
        {"width": width, "depth": depth, "heads": heads, "mlp_width": mlp_width, "epsilon": 1e-6, "dropout": 0.0},
        weights,
        prefix_tokens=[weights[token] for token in ("cls_token", "dist_token") if token in weights],
        positions=weights["pos_embed"],
        patches="patch_embed.proj",
        norm="norm",
        blocks="blocks",
        block_names=_TIMM_BLOCK,
    )
