"""A text encoder's vocabulary, and keeping it in agreement with the language spoken."""

import os
import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rbafe.core.config.settings import RANDOM, TextSettings
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.hub import find_file, read_json
from rbafe.core.utils.progress import log

RANDOM_POSITIONS = 512  # as BERT
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
# For each English encoder that a recipe of ours has.
MULTILINGUAL_TWINS = {
    "sentence-transformers/all-mpnet-base-v2": "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
    "sentence-transformers/all-MiniLM-L6-v2": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")
MPNET_TOKENS, ROBERTA_TOKENS = ("<pad>", "[UNK]", "<s>", "</s>"), ("<pad>", "<unk>", "<s>", "</s>")

_AS_BERT = re.compile(
    r"((Distil)?Bert|Electra|MPNet|PreTrained)Tokenizer(Fast)?|TokenizersBackend|Bert(Normalizer|PreTokenizer)|basic|wordpiece"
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
    kind: str = "WordPiece"
    special_tokens: tuple[str, ...] = SPECIAL_TOKENS
    options: Mapping[str, Any] = field(default_factory=dict)  # of that kind of tokenizer


def read_vocabulary(model: str) -> Vocabulary:
    if model == RANDOM:
        return Vocabulary(_RANDOM_TOKENS)
    options = _read_optional(model, "tokenizer_config.json")
    listing = find_file(model, "vocab.txt")
    # It is all that transformers 5 saves, and otherwise settles what the options leave open.
    stored = _read_optional(model, "tokenizer.json") if not listing or "do_lower_case" not in options else {}
    config, learnt = _read_optional(model, "config.json"), stored.get("model", {})
    if "merges" in learnt or "unk_id" in learnt:
        return _subwords(model, stored)
    tokens = _tokens(listing, learnt)
    special_tokens = MPNET_TOKENS if config.get("model_type") == "mpnet" else SPECIAL_TOKENS
    if not set(special_tokens) <= set(tokens):
        raise InputError(
            f'The text encoder "{model}" has no vocabulary that we read (vocab.txt or tokenizer.json); '
            "choose another, such as google-bert/bert-base-uncased."
        )
    normalizer = stored.get("normalizer") or {}
    kinds = [
        *(each.get("tokenizer_class") for each in (options, config)),
        *(options.get(f"{level}_tokenizer_type") for level in ("word", "subword")),
        *((stored.get(step) or {}).get("type") for step in ("normalizer", "pre_tokenizer")),
    ]
    if other := next((kind for kind in kinds if kind and not _AS_BERT.fullmatch(kind)), None):
        raise InputError(
            f'The text encoder "{model}" splits words with {other}, which is not built in; '
            f"choose another, such as {MULTILINGUAL}."
        )
    has_capitals = sum(token.istitle() and token.isalpha() for token in tokens) > 0.01 * len(tokens)
    lowercase = options.get("do_lower_case", normalizer.get("lowercase", not has_capitals))
    strip_accents = options.get("strip_accents", normalizer.get("strip_accents"))
    normalising = {
        "lowercase": lowercase,
        "strip_accents": lowercase if strip_accents is None else strip_accents,
        "split_chinese": options.get("tokenize_chinese_chars", normalizer.get("handle_chinese_chars", True)),
    }
    return Vocabulary(tokens, "WordPiece", special_tokens, normalising)


def _subwords(model: str, stored: dict[str, Any]) -> Vocabulary:
    """RoBERTa's or XLM-R's, from tokenizer.json."""
    learnt = stored["model"]
    steps = {
        step["type"]: step
        for name in ("normalizer", "pre_tokenizer")
        for step in (stored[name].get(f"{name.replace('_', '')}s", [stored[name]]) if stored.get(name) else ())
    }
    if "merges" in learnt:
        kind, is_usual, tokens = "BPE", steps.keys() == {"ByteLevel"}, sorted(learnt["vocab"], key=learnt["vocab"].get)
        merges = "\n".join(pair if isinstance(pair, str) else " ".join(pair) for pair in learnt["merges"])
        options = {"merges": merges, "prefix_space": is_usual and steps["ByteLevel"]["add_prefix_space"]}
    else:
        kind, (tokens, scores) = "Unigram", map(list, zip(*learnt["vocab"], strict=True))
        # What Strip and Replace do to runs of spaces, splitting at them does too.
        is_usual = steps.keys() - {"Precompiled", "WhitespaceSplit", "Strip", "Replace"} == {"Metaspace"}
        character_map = steps.get("Precompiled", {}).get("precompiled_charsmap") or ""
        options = {"scores": " ".join(map(repr, scores)), "character_map": character_map}
    if not is_usual or not set(ROBERTA_TOKENS) <= set(tokens):
        raise InputError(
            f'The text encoder "{model}" splits words unlike BERT, RoBERTa or XLM-R; choose another, such as '
            f"{MULTILINGUAL}."
        )
    return Vocabulary(tuple(tokens), kind, ROBERTA_TOKENS, options)


def _read_optional(model: str, name: str) -> dict[str, Any]:
    path = find_file(model, name)
    return read_json(path) if path else {}


def _tokens(listing: Path | None, stored: dict[str, Any]) -> tuple[str, ...]:
    if listing:
        return tuple(listing.read_text(encoding="utf-8", errors="replace").removesuffix("\n").split("\n"))
    return tuple(sorted(stored["vocab"], key=stored["vocab"].get)) if stored.get("type") == "WordPiece" else ()


def knows_only_english(tokens: Sequence[str]) -> bool:
    # English vocabularies hold foreign letters, but next to no foreign words.
    words = [token.removeprefix("##").lstrip("Ġ▁") for token in tokens]
    foreign_words = sum(len(word) > 1 and not word.isascii() for word in words)
    return _ENGLISH_WORDS.issubset(words) and foreign_words < 0.02 * len(tokens)


def follow_language(settings: TextSettings, declared: Sequence[str], *, encoder_is_named: bool) -> TextSettings:
    """Take what the user left unset from the languages that the corpus declares, the commonest first."""
    if declared and "language" not in settings.model_fields_set and declared[0] != settings.language:
        log(f'Note: The corpus declares its language, so language is "{declared[0]}".')
        settings = settings.model_copy(update={"language": declared[0]})
    foreign = [language for language in (settings.language, *declared) if language != "en"]
    if foreign and not encoder_is_named and settings.text_encoder != RANDOM:
        encoder = MULTILINGUAL_TWINS.get(settings.text_encoder, MULTILINGUAL)
        log(f"Note: The speech is not all English, so text_encoder is {encoder}.")
        return settings.model_copy(update={"text_encoder": encoder})
    if foreign or os.path.isdir(settings.text_encoder):  # noqa: PTH112 (Path's raises on an overlong name)
        require_language(read_vocabulary(settings.text_encoder).tokens, [*foreign, "en"][0])
    return settings


def require_language(vocabulary: Sequence[str], language: str | None) -> None:
    """Refuse another language with an English encoder, which would read it as fragments and still give answers."""
    if language not in (None, "en") and knows_only_english(vocabulary):
        raise InputError(
            f'The text encoder knows only English, but the language is "{language}"; '
            f"train with an encoder for that language, or with text_encoder={MULTILINGUAL}."
        )
