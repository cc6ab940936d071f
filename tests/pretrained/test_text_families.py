import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import ByteLevelBPETokenizer, SentencePieceUnigramTokenizer, Tokenizer, normalizers

from rbafe.core.pretrained.bert import load_text_encoder
from rbafe.core.pretrained.tokenizers import load_tokenizer
from rbafe.core.text.vocabulary import knows_only_english, read_vocabulary

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
LESSON = ["the boy's mother is washing dishes, and they're overflowing", "a menina não vê 12 biscoitos aaaa!"] * 5
TEXTS = [
    "",
    "  I've   been\tsad\n\nfor 12.5 days... it's  HARD ",
    "A menina não viu; nãe café. Straße ﬁn ＡＢ ½",
    "我今天很累，不想出门。😀😀 ᚠᚠ Привет, мир! मुझे नींद नहीं आती",
]


def traced(model):
    tokenizer = load_tokenizer(str(model), 512)
    graph = tf.function(lambda text: tokenizer(text), input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
    return tokenizer, lambda text: graph(text).numpy().tolist()


@pytest.mark.parametrize("kind", [ByteLevelBPETokenizer, SentencePieceUnigramTokenizer])
def test_ids_are_those_of_the_tokenizers_library(kind, tmp_path):
    learner, unknown = kind(), {"unk_token": "<unk>"} if kind is SentencePieceUnigramTokenizer else {}
    learner.train_from_iterator(LESSON, vocab_size=320, special_tokens=SPECIAL, show_progress=False, **unknown)
    reference = Tokenizer.from_str(learner.to_str())
    if unknown:
        reference.normalizer = normalizers.Sequence([])
    reference.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "config.json").write_text("{}")
    ids = traced(tmp_path)[1]

    @given(st.text("aaehnostv 12,.'ãê我😀\n", max_size=40))
    @example(LESSON[0])
    def agrees(text):
        text = " ".join(text.split()) if unknown else text
        assert ids(text) == reference.encode(text).ids

    agrees()


@pytest.mark.weights
@pytest.mark.parametrize(
    ("name", "english"),
    [
        ("sentence-transformers/all-mpnet-base-v2", True),
        ("FacebookAI/roberta-base", True),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", False),
        pytest.param("FacebookAI/xlm-roberta-base", False, marks=pytest.mark.slow),
        pytest.param("sentence-transformers/paraphrase-multilingual-mpnet-base-v2", False, marks=pytest.mark.slow),
    ],
)
def test_ids_and_states_are_those_of_transformers(name, english):
    transformers = pytest.importorskip("transformers")
    reference, (tokenizer, ids) = transformers.AutoTokenizer.from_pretrained(name), traced(name)
    for text in TEXTS:
        assert [tokenizer.first_id, *ids(text), tokenizer.last_id] == reference(text).input_ids
    assert knows_only_english(read_vocabulary(name).tokens) == english

    batch = reference([TEXTS[1] * 12, TEXTS[2]], padding=True, return_tensors="pt")
    expected = transformers.AutoModel.from_pretrained(name)(**batch, output_hidden_states=True).hidden_states
    mask = batch.attention_mask.numpy() > 0
    ours = load_text_encoder(name).states(tf.constant(batch.input_ids.numpy()), tf.constant(mask))
    for own, other in zip(ours, expected, strict=True):
        np.testing.assert_allclose(own.numpy()[mask], other.detach().numpy()[mask], atol=1e-3)
