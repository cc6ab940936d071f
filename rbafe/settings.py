"""RBA-FE's settings. The defaults are the recipe for manifests; the paper's are in the corpora's configs."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.config.settings import LinearShare, Modality, Settings, TextSettings, with_default

Gate = Literal["arslif", "sigmoid", "soft_threshold", "lif", "target_rate_lif", "adex", "srm", "mat"]


class RbafeSettings(TextSettings):
    free_after_init = (
        *TextSettings.free_after_init,
        "augmentation",
        "speech_dropout",
        "attention_dropout",
        "lstm_dropout",
    )
    in_format_1 = Settings.in_format_1 | {
        "hop": 1024,
        "noise_floor_db": None,
        "min_windows": 1,
        "mask_pauses": False,
        "pool_deviation": False,
        "auxiliary_weight": 0,
        "resistance": 1.0,
        "lowest_threshold": None,
    }

    modality: Modality = with_default("modality", "audio")
    text_encoder: str = with_default("text_encoder", "sentence-transformers/all-mpnet-base-v2")
    tokens: int = with_default("tokens", 256)
    copies: int = with_default("copies", 4)
    epochs: int = with_default("epochs", 10)
    patience: int | None = with_default("patience", None)
    refit_epochs: int = with_default("refit_epochs", 5)
    min_steps: int = with_default("min_steps", 48)
    learning_rate: float = with_default("learning_rate", 0.003)
    schedule: Literal["steps", "cosine"] = with_default("schedule", "cosine")
    linear_share: LinearShare = with_default("linear_share", "auto")

    hop: int = Field(
        512, ge=512, le=1024, multiple_of=512, description="Samples between frames. A window takes one every 1,024."
    )
    noise_floor_db: float | None = Field(
        30.0, gt=0, description="Floor the spectra at hiss and hum this far below the speech."
    )
    window: int = Field(64, ge=4, le=4096, description="Frames per window; shorter recordings are repeated.")
    min_windows: int = Field(8, ge=1, le=64, description="A recording too short for so many is read as a loop.")
    mask_pauses: bool = Field(True, description="Blank the frames that are not speech, and pool over the others.")
    segment: int = Field(32, ge=2, multiple_of=2, description="Frames that the T-CNN sees at once.")
    filters: int = Field(32, ge=1, description="The T-CNN's width.")
    bin_stride: int | None = Field(
        None, ge=1, le=32, description="The T-CNN's first step along frequency; if unset, it convolves over time alone."
    )
    augmentation: float = Field(1.0, ge=0, le=2, description="The strength of random colouring and masking.")
    auxiliary_weight: float = Field(1.0, ge=0, description="The weight of a second task: voice and pace statistics.")
    speech_units: int = Field(48, ge=1, description="The width at which a speech encoder joins the T-CNN's output.")
    speech_dropout: float = Field(0.3, ge=0, lt=1, description="Dropout on the speech encoder's output.")

    attention: bool = Field(True, description="Use multi-head attention.")
    heads: int = Field(8, ge=1, description="Attention heads.")
    attention_dropout: float = Field(0.1, ge=0, lt=1, description="Dropout on the attention weights.")
    attention_residual: bool = Field(True, description="Add the attention's input to its output, and normalise.")

    lstm: bool = Field(True, description="Use the Bi-LSTM.")
    units: int = Field(32, ge=1, description="The Bi-LSTM's width.")
    lstm_dropout: float = Field(0.5, ge=0, lt=1, description="Dropout after the Bi-LSTM.")
    pool_deviation: bool = Field(True, description="Pool the steps' standard deviation beside their mean.")
    gate: Gate = Field("arslif", description="What drives the LSTM's gates.")
    threshold: float = Field(0.8, description="The neurons' threshold before training.")
    target_rate: float = Field(0.6, ge=0, le=1, description="The target firing rate f.")
    tau_mem: float = Field(4.0, ge=1, description="The membrane's time constant, in steps.")
    resistance: float | None = Field(None, gt=0, description="The membrane's resistance R; `tau_mem` if unset.")
    lowest_threshold: float | None = Field(0.01, description="No threshold adapts to below this.")
    tau_adapt: float = Field(1000.0, gt=0, description="The threshold's time constant, in steps.")
    alpha: float = Field(0.6, ge=0, description="The weight of the error from the fixed target rate.")
    beta: float = Field(0.4, ge=0, description="The weight of the error from the adaptive target rate.")

    @property
    def neuron(self) -> dict[str, Any]:
        """The constants of `layers.neurons.Neuron`."""
        names = {"target_rate", "tau_mem", "tau_adapt", "alpha", "beta", "lowest_threshold"}
        return self.model_dump(include=names) | {"resistance": self.resistance or self.tau_mem}

    @property
    def probe_only(self) -> bool:
        return super().probe_only or not self.uses_audio

    @property
    def has_small_network(self) -> bool:
        return self.bin_stride is None and max(self.filters, self.units) <= 64

    @property
    def gains_from_bfloat16(self) -> bool:
        return self.filters >= 64 and self.bin_stride is not None

    @model_validator(mode="after")
    def _whole_segments(self) -> Self:
        if self.window % self.segment:
            raise ValueError(f"window ({self.window}) must be a multiple of segment ({self.segment})")
        if self.modality == "both" and not self.linear_share:
            raise ValueError("the words are read by the linear probe; set linear_share=auto or modality=audio")
        return self


def _describe(settings: RbafeSettings) -> str:
    words = f"the frozen encoder of {settings.text_encoder} on the words"
    if not settings.uses_audio:
        return f"a linear probe on {words}"
    heard = [f"the frozen encoder of {name}" for name in settings.speech_encoders]
    inputs = " and ".join(["six acoustic features", *heard, *[words] * settings.uses_text])
    if settings.probe_only:
        return f"a linear probe on {inputs}"
    parts = [f"a T-CNN of {settings.filters} filters{'' if settings.bin_stride else ' over time alone'}"]
    parts += [f"{settings.heads}-head attention"] * settings.attention
    parts += [f"a Bi-LSTM of {settings.units} units with {settings.gate} gates"] * settings.lstm
    return f"RBA-FE on {inputs}, in windows of {settings.window} frames: {', then '.join(parts)}"


SPEC = ModelSpec("rbafe", RbafeSettings, _describe, studies="rbafe.studies.catalogue")
