"""What `dementia.tune` may search, and what it searches unless told."""

from dementia.settings import DementiaSettings
from rbafe.core.workflows.tuning.space import TRAINING, Range, Space, around, half_and_double

SEARCHABLE = (
    *TRAINING,
    "context", "context_layers", "context_residual", "image_gate", "transport", "resampler", "fusion", "width",
)  # fmt: skip


def default_space(recipe: DementiaSettings) -> Space:
    """Around the recipe, and only in the parts that it has."""
    space: Space = {
        "learning_rate": around(recipe.learning_rate, 3 if recipe.fine_tune else 5),
        "weight_decay": [0.0, 0.01, 0.1],
    }
    if recipe.modality == "both":
        space |= {"context": ["global", "deep", "deep_global"], "fusion": ["attention", "co_attention"]}
    if recipe.width:
        space["width"] = half_and_double(recipe.width)
    if recipe.linear_share not in (0, "auto"):
        space["linear_share"] = Range(low=0.2, high=0.95)
    return space
