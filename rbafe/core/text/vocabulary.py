"""A text encoder's WordPiece vocabulary, and keeping it in agreement with the language spoken."""

import os
import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbafe.core.config.settings import RANDOM, TextSettings
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.hub import find_file, read_json
from rbafe.core.utils.progress import log

RANDOM_POSITIONS = 512  # as BERT
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")

_AS_BERT = re.compile(
    r"((Distil)?Bert|Electra|PreTrained)Tokenizer(Fast)?|TokenizersBackend|Bert(Normalizer|PreTokenizer)|basic|wordpiece"
)
_CHARACTERS = string.ascii_lowercase + string.digits
_COMMON_WORDS = "the and is are in on of to it he she they there that this uh um er oh well thing something know"
_RANDOM_TOKENS = (
    *SPECIAL_TOKENS,
    *_CHARACTERS,
    *(f"##{character}" for character in _CHARACTERS),
    *string.punctuation,
    *_COMMON_WORDS.split(),
)
# Frequent in English and not borrowed, so only a vocabulary learnt on much English has them all as single tokens.
_ENGLISH_WORDS = {"although", "because", "themselves", "throughout", "whether"}


@dataclass(frozen=True)
class Vocabulary:
    tokens: tuple[str, ...]  # in the order of their ids
    lowercase: bool = True
    strip_accents: bool = True
    split_chinese: bool = True


def read_vocabulary(model: str) -> Vocabulary:
    if model == RANDOM:
        return Vocabulary(_RANDOM_TOKENS)
    options = _read_optional(model, "tokenizer_config.json")
    listing = find_file(model, "vocab.txt")
    # It is all that transformers 5 saves, and otherwise settles what the options leave open.
    stored = _read_optional(model, "tokenizer.json") if not listing or "do_lower_case" not in options else {}
    tokens = _tokens(listing, stored.get("model", {}))
    if not set(SPECIAL_TOKENS) <= set(tokens):
        raise InputError(
            f'The text encoder "{model}" has no WordPiece vocabulary (vocab.txt or tokenizer.json); '
            "choose a BERT, such as google-bert/bert-base-uncased."
        )
    normalizer = stored.get("normalizer") or {}
    kinds = [
        *(each.get("tokenizer_class") for each in (options, _read_optional(model, "config.json"))),
        *(options.get(f"{level}_tokenizer_type") for level in ("word", "subword")),
        *((stored.get(step) or {}).get("type") for step in ("normalizer", "pre_tokenizer")),
    ]
    if other := next((kind for kind in kinds if kind and not _AS_BERT.fullmatch(kind)), None):
        raise InputError(
            f'The text encoder "{model}" splits words with {other}, and only BERT\'s own way is built in; '
            f"choose another, such as {MULTILINGUAL}."
        )
    has_capitals = sum(token.istitle() and token.isalpha() for token in tokens) > 0.01 * len(tokens)
    lowercase = options.get("do_lower_case", normalizer.get("lowercase", not has_capitals))
    strip_accents = options.get("strip_accents", normalizer.get("strip_accents"))
    return Vocabulary(
        tokens,
        lowercase=lowercase,
        strip_accents=lowercase if strip_accents is None else strip_accents,
        split_chinese=options.get("tokenize_chinese_chars", normalizer.get("handle_chinese_chars", True)),
    )


def _read_optional(model: str, name: str) -> dict[str, Any]:
    path = find_file(model, name)
    return read_json(path) if path else {}


def _tokens(listing: Path | None, stored: dict[str, Any]) -> tuple[str, ...]:
    if listing:
        return tuple(listing.read_text(encoding="utf-8", errors="replace").removesuffix("\n").split("\n"))
    return tuple(sorted(stored["vocab"], key=stored["vocab"].get)) if stored.get("type") == "WordPiece" else ()


def knows_only_english(tokens: Sequence[str]) -> bool:
    # English vocabularies hold foreign letters, but next to no foreign words.
    foreign_words = sum(len(token.removeprefix("##")) > 1 and not token.isascii() for token in tokens)
    return _ENGLISH_WORDS.issubset(tokens) and foreign_words < 0.02 * len(tokens)


def follow_language(settings: TextSettings, declared: Sequence[str]) -> TextSettings:
    """Take what the user left unset from the languages that the corpus declares, the commonest first."""
    if declared and "language" not in settings.model_fields_set and declared[0] != settings.language:
        log(f'Note: The corpus declares its language, so language is "{declared[0]}".')
        settings = settings.model_copy(update={"language": declared[0]})
    foreign = [language for language in (settings.language, *declared) if language != "en"]
    if foreign and "text_encoder" not in settings.model_fields_set:
        log(f"Note: The speech is not all English, so text_encoder is {MULTILINGUAL}.")
        return settings.model_copy(update={"text_encoder": MULTILINGUAL})
    if foreign or os.path.isdir(settings.text_encoder):  # noqa: PTH112 (Path's raises on an overlong name)
        require_language(read_vocabulary(settings.text_encoder).tokens, [*foreign, "en"][0])
    return settings


def require_language(vocabulary: Sequence[str], language: str | None) -> None:
    """Refuse another language with an English encoder, which would read it as fragments and still give answers."""
    if language not in (None, "en") and knows_only_english(vocabulary):
        raise InputError(
            f'The text encoder knows only English, but the language is "{language}"; '
            f"train with a BERT for that language, or with text_encoder={MULTILINGUAL}."
        )
