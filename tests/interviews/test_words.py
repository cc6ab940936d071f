"""Whole runs that read the words, with or without the voice, on a tiny untrained encoder."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import dementia
import rbafe
from rbafe.core.config.loading import resolve_settings
from rbafe.core.text.vocabulary import follow_language
from rbafe.settings import SPEC

READER = {"text_encoder": "random", "tokens": 32}
COMMON = ["the", "boy", "is", "on", "a", "stool", "and", "she", "was", "washing", "in", "water"]


@pytest.fixture(scope="module")
def essays(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("essays"), np.random.default_rng(0)
    for number in range(30):
        words = [*random.choice(COMMON, 30), *["window", "cookie"][number % 2 :][:1] * 6]
        (folder / f"{number}.txt").write_text(" ".join(random.permutation(words)))
    table = pd.DataFrame({"transcript": [f"{number}.txt" for number in range(30)], "label": [0, 1] * 15})
    table.assign(speaker=[f"p{number}" for number in range(30)]).to_csv(folder / "m.csv", index=False)
    return folder


@pytest.mark.parametrize(
    ("package", "settings"),
    [(rbafe, {}), (dementia, {"fine_tune": False, "linear_share": 0.9, "epochs": 1, "width": 8, "batch_size": 16})],
    ids=["rbafe", "dementia"],
)
@pytest.mark.integration
def test_words_alone_train_predict_explain_and_export(package, settings, essays, tmp_path):
    result = package.train(essays / "m.csv", out=tmp_path / "run", test_share=0.4, **READER, **settings)
    assert result.record["verdict"]["beats_chance"]
    tested, model = pd.read_csv(tmp_path / "run" / "predictions.csv"), package.load(tmp_path / "run")
    again = model.predict(essays / "m.csv").set_index("transcript").loc[tested.transcript]
    np.testing.assert_allclose(again.probability, tested.probability, atol=1e-3)

    model.explain(essays / "1.txt").save(tmp_path / "why.html")
    assert "cookie" in (tmp_path / "why.html").read_text()
    served = tf.saved_model.load(model.export(tmp_path / "exported")).signatures["serving_default"]
    answer = served(text=tf.constant((essays / tested.transcript[0]).read_text()))
    assert float(answer["probabilities"][-1]) == pytest.approx(tested.probability[0], abs=1e-3)


def test_the_report_sets_each_modality_against_both(demo_folder, tmp_path):
    table = pd.read_csv(demo_folder / "manifest.csv").drop_duplicates("speaker")
    (tmp_path / "same.txt").write_text("the boy is on a stool")
    table = table.assign(path=[demo_folder / path for path in table.path], transcript=tmp_path / "same.txt")
    record = rbafe.train(table, out=tmp_path / "run", modality="both", linear_share=1, copies=0, **READER).record
    voice, words, both = (each["result"]["value"] for each in record["modalities"].values())
    assert min(voice, both) > 0.9
    assert words == pytest.approx(0.5)
    assert "Voice and words" in (tmp_path / "run" / "report.html").read_text()


def test_another_language_picks_a_multilingual_encoder():
    settings = resolve_settings(SPEC, "pretrained", {"language": "pt", "modality": "text"})
    assert "multilingual" in follow_language(settings, set(), encoder_is_named=False).text_encoder
