"""A text encoder's WordPiece vocabulary, and what it says about language. Imports no Keras."""

import string
from dataclasses import dataclass

from rbafe.core.errors import InputError
from rbafe.core.pretrained.checkpoint import find_file, read_json
from rbafe.core.settings import RANDOM

RANDOM_POSITIONS = 512  # as BERT
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")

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
    tokens = _read_tokens(model)
    if not set(SPECIAL_TOKENS) <= set(tokens):
        raise InputError(
            f'The text encoder "{model}" has no WordPiece vocabulary (vocab.txt or tokenizer.json); '
            "choose a BERT, such as google-bert/bert-base-uncased."
        )
    path = find_file(model, "tokenizer_config.json")
    options = read_json(path) if path else {}
    lowercase, strip_accents = options.get("do_lower_case", True), options.get("strip_accents")
    return Vocabulary(
        tokens,
        lowercase=lowercase,
        strip_accents=lowercase if strip_accents is None else strip_accents,
        split_chinese=options.get("tokenize_chinese_chars", True),
    )


def _read_tokens(model: str) -> tuple[str, ...]:
    if path := find_file(model, "vocab.txt"):
        return tuple(path.read_text(encoding="utf-8", errors="replace").removesuffix("\n").split("\n"))
    path = find_file(model, "tokenizer.json")  # all that transformers 5 saves
    stored = read_json(path).get("model", {}) if path else {}
    return tuple(sorted(stored["vocab"], key=stored["vocab"].get)) if stored.get("type") == "WordPiece" else ()


def require_language(text_encoder: str, language: str) -> None:
    """Refuse another language with an English encoder, which would read it as fragments and still give answers."""
    if language == "en":
        return
    tokens = read_vocabulary(text_encoder).tokens
    # English vocabularies hold foreign letters, but next to no foreign words.
    foreign_words = sum(len(token.removeprefix("##")) > 1 and not token.isascii() for token in tokens)
    if _ENGLISH_WORDS.issubset(tokens) and foreign_words < 0.02 * len(tokens):
        raise InputError(
            f'The text encoder "{text_encoder}" knows only English, but the language is "{language}"; '
            f"choose a BERT for that language, or {MULTILINGUAL}."
        )
