"""The settings that both models share. Each model extends `Settings` with its own."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class DataSettings(BaseModel):
    """Which recordings are used, and what is predicted from them."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    dataset: str | None = Field(None, description="A corpus name or a manifest (`--dataset`).")
    data: str | None = Field(None, description="The folder of a named corpus (`--data`).")
    target: str | None = Field(None, description="The column to predict (`--target`); `label`, else `score`.")
    positive: str | None = Field(None, description="The class that counts as positive.")
    cutoff: float | None = Field(None, description="Makes two classes from a score: positive at or above this.")
    score_range: tuple[float, float] | None = Field(
        None, description="The scale's ends, which predictions keep within; the training scores' range if unknown."
    )
    participant_only: bool = Field(True, description="Keep only the participant's turns, where they are known.")
    participant: str | None = Field(None, description="The participant's name in `segments` files.")
    one_recording_per_speaker: bool = Field(
        False, description="Declares that a manifest with no speaker column has one recording per person."
    )
    skip_unreadable: bool = Field(False, description="Leave out unusable audio files, listing them, and go on.")
    subset: str | None = Field(None, description="The part of a named corpus to use, such as a task.")


class Settings(DataSettings):
    seed: int = Field(0, ge=0, lt=2**31, description="The first random seed (`--seed`).")
    score_on: Literal["test", "dev"] = Field("test", description="The partition that is scored.")
