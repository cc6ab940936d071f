"""The dementia detector's settings. The defaults are the paper's best model, on base-size encoders."""

from typing import Literal, Self

from pydantic import Field, model_validator

from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.config.settings import TextSettings, with_default


class DementiaSettings(TextSettings):
    may_be_folders = (*TextSettings.may_be_folders, "image_encoder")

    epochs: int = with_default("epochs", 20)
    batch_size: int = with_default("batch_size", 4)
    learning_rate: float = with_default("learning_rate", 2e-5)
    decay: float = with_default("decay", 0.1)
    label_smoothing: float = with_default("label_smoothing", 0.001)

    image_encoder: str = Field(
        "timm/deit_base_patch16_224.fb_in1k", description="A DeiT, ViT or DINOv2: a hub name, a folder or `random`."
    )
    fine_tune: bool = Field(True, description="Train the encoders too. Frozen, they run once and are cached.")
    context: Literal["global", "deep", "deep_global", "none"] = Field("deep", description="The text's context.")
    context_layers: int | None = Field(
        None, ge=1, description="Their number: 1 global, 3 deep, 2 deep-global if unset."
    )
    context_residual: bool = Field(False, description="Add each context layer's input to its output.")
    image_gate: bool = Field(True, description="Use the gate model in the image's self-attention.")
    transport: bool = Field(True, description="Use exact optimal transport between the modalities.")
    resampler: Literal["otk", "repeat", "none"] = Field("otk", description="How the image gets `tokens` rows.")
    fusion: Literal["co_attention", "attention", "concat"] = Field("attention", description="How the two are fused.")
    width: int | None = Field(None, ge=1, description="Project both modalities to this width; the text's if unset.")

    @property
    def encoders(self) -> list[str]:
        return super().encoders + [self.image_encoder] * (self.uses_audio and not self.speech_encoder)

    @property
    def gains_from_bfloat16(self) -> bool:
        return self.fine_tune

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.modality == "both" and self.transport and self.resampler == "none":
            raise ValueError("resampler=none needs transport=false, since transport pairs equally many rows")
        if self.linear_share and self.fine_tune:
            raise ValueError("the linear probe reads frozen encoders; set fine_tune=false or linear_share=0")
        return self


def _describe(settings: DementiaSettings) -> str:
    parts = [f"{settings.text_encoder} on the words"] * (settings.modality != "audio")
    sound = f"{settings.image_encoder} on the log-Mel spectrogram"
    if settings.speech_encoder:
        sound = f"the frozen encoder of {' and '.join(settings.speech_encoders)} on the sound"
    parts += [sound] * (settings.modality != "text")
    text = f"{' and '.join(parts)}, {'fine-tuned' if settings.fine_tune else 'frozen'}"
    if settings.modality != "both":
        return text
    transport = "with" if settings.transport else "without"
    return f"{text}, {transport} optimal transport (context: {settings.context}; fusion: {settings.fusion})"


SPEC = ModelSpec("dementia", DementiaSettings, _describe, studies="dementia.studies", always_takes_text=True)
