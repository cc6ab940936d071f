"""The settings that both models share. Each model extends `Settings` with its own."""

import os
import re
from typing import Annotated, Any, ClassVar, Literal, Self, TypeGuard

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rbafe.core.utils.files import last_part

RANDOM = "random"  # the name of the tiny untrained encoders that need no download
SPEECH_ENCODER_RATE = 16000
Modality = Literal["both", "text", "audio"]
LinearShare = Annotated[float, Field(ge=0, le=1)] | Literal["auto"]


def _as_list(given: Any) -> Any:
    """One value, or several as text. Codes such as `#NULL!` and `-` mean something else to YAML."""
    if not isinstance(given, str | int | float):
        return () if given is None else given
    names = (name.strip().strip("\"'") for name in str(given).strip().removeprefix("[").removesuffix("]").split(","))
    return tuple(filter(None, names))


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
NAME_LISTS = ("missing", "classes")


class DataSettings(BaseModel):
    """Which recordings are used, and what is predicted from them."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    dataset: str | None = Field(None, description="A corpus name or a manifest (`--dataset`).")
    data: str | None = Field(None, description="The folder of a named corpus (`--data`).")
    target: str | None = Field(None, description="The column to predict (`--target`); `label`, else `score`.")
    positive: str | None = Field(None, description="The class that counts as positive.")
    cutoff: float | None = Field(None, description="Makes two classes from a score: `1` at or above this, `0` below.")
    missing: Names = Field((), description="The study's codes for a missing value, such as `[999, -9, UNK]`.")
    classes: Names = Field((), description="Every class, where one would be taken for a code or a misspelling.")
    score_range: tuple[float, float] | None = Field(
        None, description="The scale's ends, which predictions keep within; the training scores' range if unknown."
    )
    participant_only: bool = Field(True, description="Keep only the participant's turns, where they are known.")
    participant: str | None = Field(None, description="The participant's name in files of turns and transcripts.")
    one_recording_per_speaker: bool = Field(
        False, description="Declares that a manifest with no speaker column has one recording per person."
    )
    trust_ids: bool = Field(False, description="Declares that ids which look like one person's are different people.")
    skip_unreadable: bool = Field(False, description="Leave out unusable audio files, listing them, and go on.")
    subset: str | None = Field(None, description="The part of a named corpus to use, such as a task.")


class Settings(DataSettings):
    """How a model is trained and tested."""

    # Of a model's own settings, those that leave its layers alone, and so may differ from the `init` run's.
    free_after_init: ClassVar[tuple[str, ...]] = ()
    input_settings: ClassVar[tuple[str, ...]] = ("participant", "participant_only")  # They may change after training.
    may_be_folders: ClassVar[tuple[str, ...]] = ("speech_encoder",)
    # What models and configs of format 1 mean by lacking a setting, where that is not its default today.
    in_format_1: ClassVar[dict[str, Any]] = {"copies": 0, "schedule": "steps", "refit_epochs": 0, "min_steps": 1}

    seed: int = Field(0, ge=0, lt=2**30, description="The first random seed (`--seed`).")
    repeats: int = Field(1, ge=1, le=1000, description="How many seeds to run; each redraws the folds it may.")
    folds: int = Field(5, ge=2, description="Folds of speakers, when the data have no `split` or `fold`.")
    fold_by: str | None = Field(None, description="A column, such as `site`, whose values are left out one at a time.")
    train_share: float = Field(
        1.0, gt=0, le=1, description="The proportion of each fold's other speakers to learn from."
    )
    test_share: float | None = Field(
        None, gt=0, lt=1, description="Hold out this proportion of speakers in place of folds."
    )
    validation_share: float = Field(
        0.2, gt=0, lt=1, description="The proportion of training speakers that validate, when there is no `dev` part."
    )
    score_on: Literal["test", "dev"] = Field("test", description="The partition that is scored.")
    speaker_mean: bool = Field(False, description="Replace scores by each speaker's mean within a partition.")

    sample_rate: int = Field(22050, ge=11025, le=48000, description="The rate that all audio is brought to.")
    trim_db: float | None = Field(30.0, gt=0, description="Trim both ends where this far below the loudest speech.")
    trim_reach: float = Field(0.1, ge=0, le=5, description="The most seconds kept beyond the first and last vowels.")
    speech_encoder: str | tuple[str, ...] | None = Field(
        None, description="A frozen Whisper, wav2vec 2.0, HuBERT or WavLM, or a list: hub names, folders or `random`."
    )
    wav2vec2_depth: float = Field(
        0.33, gt=0, le=1, description="The proportion of a wav2vec 2.0's, HuBERT's or WavLM's layers that run."
    )
    init: str | None = Field(None, description="A trained run to start from (`--init`).")
    different_people: bool = Field(False, description="Declares that the `init` run's speaker ids mean other people.")
    copies: int = Field(0, ge=0, le=32, description="Augmented copies of each training recording, cached like it.")
    copy_seconds: float = Field(60.0, ge=1, description="The most of its recording that a copy holds.")
    ensemble: int = Field(1, ge=1, le=100, description="Networks per fold, whose answers are averaged.")
    epochs: int = Field(30, ge=1, description="The most passes over the training recordings.")
    patience: int | None = Field(
        8, ge=1, description="Stop after this many epochs with no lower validation loss; if unset, keep the last."
    )
    refit_epochs: int = Field(0, ge=0, description="Further epochs, on training and validation speakers together.")
    batch_size: int = Field(32, ge=1, description="Crops per step.")
    crops: int = Field(1, ge=1, description="Random crops of every recording, long or short, per epoch.")
    min_steps: int = Field(1, ge=1, description="The fewest steps per epoch; a small corpus gives more crops.")
    learning_rate: float = Field(1e-3, gt=0, description="Adam's learning rate.")
    schedule: Literal["steps", "cosine"] = Field("steps", description="Besides any `decay`, `cosine` takes it to zero.")
    decay_every: int = Field(4, ge=1, description="Epochs between steps down of the learning rate.")
    decay: float = Field(1.0, gt=0, le=1, description="What each of those steps multiplies it by.")
    weight_decay: float = Field(0.0, ge=0, description="Decoupled weight decay.")
    label_smoothing: float = Field(0.0, ge=0, lt=1, description="The proportion of each label spread over all classes.")
    balance_classes: bool = Field(True, description="Weight the loss so that every class counts the same.")
    precision: Literal["auto", "float32", "mixed_float16", "mixed_bfloat16"] = Field(
        "auto", description="For training; `auto` is mixed [where that pays](gpu.md). Scoring is always in float32."
    )

    linear_share: LinearShare = Field(
        0.0, description="The linear probe's weight in the answer; `auto` sets it on validation speakers."
    )
    pooling: Literal["mean", "vote"] = Field("mean", description="How windows, then recordings, give one class.")
    calibrate: bool = Field(True, description="Calibrate the answers on held-out training speakers.")
    specificity: float | None = Field(
        None, gt=0, lt=1, description="Choose the threshold that gives this specificity on training speakers."
    )
    sensitivity: float | None = Field(None, gt=0, lt=1, description="The same, for a sensitivity.")
    covariates: Names = Field((), description="Columns to try as baselines, besides the usual ones such as `age`.")
    groups: Names = Field((), description="Columns whose groups each get a result, besides `age` and `sex`.")

    @property
    def speech_encoders(self) -> list[str]:
        given = self.speech_encoder or ()
        return [given] if isinstance(given, str) else list(given)

    @property
    def encoders(self) -> list[str]:
        """The pretrained models in use, each a hub name, a folder or `random`."""
        return self.speech_encoders

    @property
    def uses_audio(self) -> bool:
        return True

    @property
    def probe_only(self) -> bool:
        """The network has no weight in the answer, and so is neither trained nor run."""
        return self.linear_share == 1

    def without_folders(self) -> Self:
        """With each pretrained model that is a folder on its owner's disk under its last name alone."""
        return self.model_copy(update={name: bare_names(getattr(self, name)) for name in self.may_be_folders})

    def shareable(self) -> dict[str, Any]:
        """For a model or a report, which is passed on, and so does not say where its owner keeps anything."""
        return self.without_folders().model_dump(mode="json", exclude={"dataset", "data", "init"})

    @property
    def has_small_network(self) -> bool:
        """Its ops are too small to share among cores."""
        return False

    @property
    def gains_from_bfloat16(self) -> bool:
        """On a CPU, only a network that spends its time in large products does."""
        return False

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.speech_encoder and self.sample_rate != SPEECH_ENCODER_RATE:
            raise ValueError(f"speech_encoder needs sample_rate={SPEECH_ENCODER_RATE}, as in --config pretrained")
        if self.specificity and self.sensitivity:
            raise ValueError("one threshold cannot meet both specificity and sensitivity; set one of them")
        return self


class TextSettings(Settings):
    """For a model that can read the words."""

    free_after_init: ClassVar[tuple[str, ...]] = ("language", "asr_model")
    input_settings = (*Settings.input_settings, "asr_model", "language")
    may_be_folders = (*Settings.may_be_folders, "text_encoder", "asr_model")

    language: str = Field(
        "en", pattern="^[a-z]{2,3}$", description="Whisper's code for the language; if unset, the corpus's own."
    )
    asr_model: str = Field("small", description="The Whisper for missing transcripts: a size, hub name or folder.")
    text_encoder: str = Field(
        "google-bert/bert-base-uncased",
        description="A BERT, RoBERTa, XLM-R or MPNet: a hub name, a folder or `random`.",
    )
    tokens: int = Field(512, ge=3, description="A longer transcript is read in windows of this length.")
    modality: Modality = Field("both", description="The voice (`audio`), the words (`text`) or `both`.")

    @property
    def uses_text(self) -> bool:
        return self.modality != "audio"

    @property
    def uses_audio(self) -> bool:
        return self.modality != "text"

    @property
    def encoders(self) -> list[str]:
        return [self.text_encoder] * self.uses_text + self.speech_encoders * self.uses_audio


FRONT_END_SETTINGS = ("sample_rate", "trim_db", "trim_reach")
# What describes a corpus, and what says who in it is tested. A run hands neither on to one that starts from it.
CORPUS_SETTINGS = frozenset(
    {*DataSettings.model_fields, "covariates", "groups", "folds", "fold_by", "different_people"}
)
SPLIT_SETTINGS = frozenset(
    {"seed", "repeats", "train_share", "test_share", "validation_share", "score_on", "speaker_mean"}
)


def bare_names(models: Any) -> Any:
    """One or several, with each that is a folder under its last name alone."""
    if isinstance(models, list | tuple):
        return type(models)(map(bare_names, models))
    return last_part(models) if isinstance(models, str) and models and _is_folder(models) else models


def _is_folder(model: str) -> bool:
    """As opposed to a hub name, which has one slash at most."""
    return os.path.isdir(model) or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", model)  # noqa: PTH112


def reads_words(settings: DataSettings) -> TypeGuard[TextSettings]:
    return isinstance(settings, TextSettings) and settings.uses_text


def with_default(name: str, default: Any) -> Any:
    """One of the shared settings, for a model that starts from another value."""
    shared = TextSettings.model_fields[name]
    field = Field(default, description=shared.description)
    field.metadata = list(shared.metadata)
    return field
