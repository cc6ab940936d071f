"""What `rbafe.tune` may search, and what it searches unless told."""

from rbafe.core.workflows.tuning.space import TRAINING, Range, Space, around, half_and_double
from rbafe.settings import RbafeSettings

SEARCHABLE = (
    *TRAINING,
    "window", "min_windows", "mask_pauses", "segment", "filters", "bin_stride", "augmentation",
    "auxiliary_weight", "speech_units", "speech_dropout",
    "attention", "heads", "attention_dropout", "attention_residual",
    "lstm", "units", "lstm_dropout", "pool_deviation",
    "gate", "threshold", "lowest_threshold", "target_rate", "tau_mem", "resistance", "tau_adapt", "alpha", "beta",
)  # fmt: skip


def default_space(recipe: RbafeSettings) -> Space:
    """Around the recipe, and only in the parts that it has."""
    space: Space = {
        "learning_rate": around(recipe.learning_rate, 5),
        "weight_decay": [0.0, 0.01, 0.1],
        "filters": half_and_double(recipe.filters),
        "lstm_dropout": Range(low=0.0, high=0.7),
    }
    if recipe.lstm:
        space["units"] = half_and_double(recipe.units)
    if recipe.augmentation:
        space["augmentation"] = Range(low=0.0, high=2.0)
    if recipe.speech_encoder:
        space["speech_dropout"] = Range(low=0.0, high=0.6)
    if recipe.linear_share not in (0, "auto"):
        space["linear_share"] = Range(low=0.2, high=0.95)
    return space
