import json
import subprocess
import sys
import unicodedata

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from rbafe.core.pretrained.tokenizers import load_tokenizer
from rbafe.core.text import vocabulary as language
from rbafe.core.text.vocabulary import MULTILINGUAL, SPECIAL_TOKENS, read_vocabulary
from rbafe.core.utils.errors import InputError

LETTERS = "abcefilnrstuwzABCEÉéßσςΣ中文가\u1100\u1161"
TOKENS = [*SPECIAL_TOKENS, "[MASK]", *LETTERS, *(f"##{letter}" for letter in LETTERS), *".,'#$=¿"]
TOKENS += ["cafe", "Café", "##es", "stra", "##ße", "un", "unab", "##able"]
AWKWARD = [
    *("", " \t\n", "Café cafés CAFE\u0301", "Straße STRASSE ẞ", "unable unabable unq", "ΣΣ İi ≠ ¿a? 中文a中 가 \uf900"),
    *("a" * 100, "a" * 101, "é" * 100, "a\x00b\x0bc\x85e\u200bf\ufffdi\u00a0l\u2028n", "##es a#b $a's", "a😀 …a"),
]
# Libraries follow different versions of Unicode, so keep to the characters that all of them know alike.
SETTLED = st.characters(exclude_categories=["Cn", "Cs"], max_codepoint=0xFFFF).filter(
    lambda character: unicodedata.ucd_3_2_0.category(character) == unicodedata.category(character)
)
TEXTS = st.lists(st.one_of(st.sampled_from([*LETTERS, *TOKENS[5:], *" " * 20]), SETTLED), max_size=40).map("".join)


def folder_with(folder, tokens, **options):
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")
    (folder / "tokenizer_config.json").write_text(json.dumps(options))
    (folder / "config.json").write_text(json.dumps({"max_position_embeddings": 64}))
    return str(folder)


@pytest.fixture(
    scope="module",
    params=[
        {"do_lower_case": True},
        {"do_lower_case": False},
        {"do_lower_case": True, "strip_accents": False, "tokenize_chinese_chars": False},
        pytest.param("google-bert/bert-base-uncased", marks=pytest.mark.weights),
        pytest.param(MULTILINGUAL, marks=pytest.mark.weights),
    ],
    ids=str,
)
def both(request, tmp_path_factory):
    """Our tokenizer and transformers', each as a function from text to a list of ids."""
    transformers = pytest.importorskip("transformers")
    model = request.param
    if isinstance(model, dict):
        model = folder_with(tmp_path_factory.mktemp("bert"), TOKENS, **model)
    theirs = transformers.BertTokenizer.from_pretrained(model)
    ours = tf.function(load_tokenizer(model, 8), input_signature=[tf.TensorSpec([], tf.string)])
    return lambda text: ours(text).numpy().tolist(), lambda text: theirs.encode(text, add_special_tokens=False)


def test_ids_equal_transformers_on_awkward_text(both):
    ours, theirs = both
    assert [ours(text) for text in AWKWARD] == [theirs(text) for text in AWKWARD]


@settings(max_examples=60)
@given(text=TEXTS)
def test_ids_equal_transformers_on_any_text(both, text):
    ours, theirs = both
    assert ours(text) == theirs(text)


@pytest.fixture(scope="module")
def tokenizer():
    return load_tokenizer("random", 8)


def test_a_transcript_cannot_spell_a_special_token(tokenizer):
    tokens = tokenizer.vocabulary.split("\n")
    assert [tokens[i] for i in tokenizer(tf.constant(b"the [SEP]\xff"))] == ["the", "[", "s", "##e", "##p", "]"]


@given(total=st.integers(0, 40))
def test_windows_keep_every_token_in_the_fewest_even_windows(tokenizer, total):
    ids = np.arange(10, 10 + total, dtype="int32")
    token_ids, mask = (array.numpy() for array in tokenizer.windows(tf.constant(ids)))
    windows = [row[real] for row, real in zip(token_ids, mask, strict=True)]
    assert token_ids.shape == (max(1, -(-total // 6)), 8)
    assert all((window[0], window[-1]) == (tokenizer.first_id, tokenizer.last_id) for window in windows)
    np.testing.assert_array_equal(np.concatenate([window[1:-1] for window in windows]), ids)
    assert np.ptp(mask.sum(axis=1)) <= 1
    assert (token_ids[~mask] == tokenizer.pad_id).all()


def test_it_reloads_from_keras_and_exports_to_plain_tensorflow(tokenizer, tmp_path):
    text = "Uh the Café is, um, open"
    (model := keras.Sequential([tokenizer])).built = True
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras").layers[0]
    module = tf.Module()
    module.read = tf.function(
        lambda x: reloaded.windows(reloaded(x))[0], input_signature=[tf.TensorSpec([], tf.string)]
    )
    assert module.read.get_concrete_function().output_shapes.as_list() == [None, 8]
    tf.saved_model.save(module, str(tmp_path / "export"))
    script = f"import tensorflow as tf; print(tf.saved_model.load('export').read({text!r}).numpy().tolist())"
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True).stdout
    assert json.loads(printed) == tokenizer.windows(tokenizer(tf.constant(text)))[0].numpy().tolist()


def test_a_folder_saved_by_transformers_gives_the_same_vocabulary(tmp_path):
    transformers = pytest.importorskip("transformers")
    original = folder_with(tmp_path, TOKENS, do_lower_case=False)
    transformers.BertTokenizer.from_pretrained(original).save_pretrained(tmp_path)
    (tmp_path / "vocab.txt").unlink()
    tokenizer = load_tokenizer(original, 8)
    assert (tokenizer.vocabulary.split("\n"), tokenizer.lowercase) == (TOKENS, False)


def test_a_length_or_vocabulary_that_bert_cannot_use_is_refused(tmp_path):
    with pytest.raises(InputError, match="64 tokens at most"):
        load_tokenizer(folder_with(tmp_path, TOKENS), 65)
    with pytest.raises(InputError, match="no vocabulary that we read"):
        load_tokenizer(folder_with(tmp_path, ["<s>", "a"]), 8)


def require_language(model, code):
    language.require_language(read_vocabulary(model).tokens, code)


def test_only_an_english_vocabulary_is_refused_for_another_language(tmp_path):
    english = [*SPECIAL_TOKENS, "although", "because", "themselves", "throughout", "whether", "é", "##é"]
    require_language(folder_with(tmp_path, english), "en")
    with pytest.raises(InputError, match=MULTILINGUAL):
        require_language(str(tmp_path), "it")
    require_language(folder_with(tmp_path, [*english, "perché", "während"]), "it")
    require_language(folder_with(tmp_path, [*SPECIAL_TOKENS, "anche", "because"]), "it")
    require_language("random", "it")


@pytest.mark.weights
def test_real_vocabularies_are_told_apart():
    require_language(MULTILINGUAL, "it")
    for model in ("google-bert/bert-base-uncased", "google-bert/bert-base-cased"):
        with pytest.raises(InputError, match=MULTILINGUAL):
            require_language(model, "it")
