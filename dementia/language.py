"""Keeping the language spoken, Whisper and the text encoder in agreement. Imports no Keras."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dementia.vocabulary import MULTILINGUAL, knows_only_english, read_vocabulary
from rbafe.core.errors import InputError
from rbafe.core.progress import tell

if TYPE_CHECKING:
    from dementia.settings import DementiaSettings
    from rbafe.core.model.saved import SavedRun


def follow_language(settings: "DementiaSettings", declared: Sequence[str]) -> "DementiaSettings":
    """Take what the user left unset from the languages that the corpus declares, the commonest first."""
    if declared and "language" not in settings.model_fields_set and declared[0] != settings.language:
        tell(f'Note: The corpus declares its language, so language is "{declared[0]}".')
        settings = settings.model_copy(update={"language": declared[0]})
    foreign = [language for language in (settings.language, *declared) if language != "en"]
    if foreign and "text_encoder" not in settings.model_fields_set:
        tell(f"Note: The speech is not all English, so text_encoder is {MULTILINGUAL}.")
        return settings.model_copy(update={"text_encoder": MULTILINGUAL})
    if foreign:
        require_language(settings.text_encoder, foreign[0])
    return settings


def require_language(text_encoder: str, language: str) -> None:
    """Refuse another language with an English encoder, which would read it as fragments and still give answers."""
    if language != "en" and knows_only_english(read_vocabulary(text_encoder).tokens):
        raise InputError(
            f'The text encoder "{text_encoder}" knows only English, but the language is "{language}"; '
            f"choose a BERT for that language, or {MULTILINGUAL}."
        )


def require_trained_language(saved: "SavedRun", language: str) -> None:
    """The same for a trained model, by the vocabulary that it holds."""
    tokenizer = saved.front_end.get("tokenizer")
    if language != "en" and tokenizer and _is_english(tokenizer["config"]["vocabulary"]):
        raise InputError(
            f'This model\'s text encoder knows only English, but the language is "{language}"; '
            f"train one with text_encoder={MULTILINGUAL}."
        )


@functools.lru_cache(maxsize=2)
def _is_english(vocabulary: str) -> bool:
    return knows_only_english(vocabulary.split("\n"))
