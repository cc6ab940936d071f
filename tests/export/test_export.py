import itertools
import json
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import dementia
import rbafe
from rbafe.core.export import exporting, self_check
from rbafe.core.export.card import model_card
from rbafe.core.export.description import describe
from rbafe.core.export.destination import atomic_folder, check_destination
from rbafe.core.runs.saved import open_run
from rbafe.settings import SPEC

RATE = 22050
CLASSES = ["健康", "<b>[ill](http://x.org)|"]
WORDS = "the boy um takes the thing"


def edit_run(run, replacements):
    """Replace text in the model's config and in metrics.json."""

    def edited(data):
        text = json.dumps(json.loads(data))
        for old, new in replacements.items():
            text = text.replace(old, new)
        return text

    with zipfile.ZipFile(run / "model.keras") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(run / "model.keras", "w") as archive:
        for name, data in members.items():
            archive.writestr(name, edited(data) if name == "config.json" else data)
    (run / "metrics.json").write_text(edited((run / "metrics.json").read_text()))


@pytest.fixture(scope="module")
def run(stored_run):
    """A dementia run whose owner named their own classes, manifest, participant and encoder."""
    run = stored_run("dementia")
    replacements = {
        '"classes": ["0", "1"]': f'"classes": {json.dumps(CLASSES)}',
        '"corpus": "demo"': '"corpus": "secret-ward.csv"',
        '"participant": null': '"participant": "secret-name"',
        '"text_encoder": "random"': '"text_encoder": "/home/secret/bert"',
        '"image_encoder": "random"': r'"image_encoder": "C:\\secret\\deit"',
    }
    edit_run(run, replacements)
    assert (run / "model.keras").read_bytes().count(b"secret") == 4
    return run


@pytest.fixture(scope="module")
def model(run):
    return dementia.load(run)


@pytest.fixture(scope="module")
def export(model, tmp_path_factory):
    return model.export(tmp_path_factory.mktemp("export") / "models" / "1")


@pytest.fixture(scope="module")
def loaded(export):
    return tf.saved_model.load(export)


@pytest.fixture(scope="module")
def speech(run):
    return rbafe.load_audio(run / "synthetic01_0.wav")


def serve(loaded, waveform, text=WORDS):
    return loaded.signatures["serving_default"](waveform=tf.constant(waveform, tf.float32), text=tf.constant(text))


@pytest.mark.parametrize("text", [WORDS, "", "um the jar " * 99])
def test_the_export_answers_as_predict_does_and_names_the_class(model, loaded, speech, text):
    answer, expected = serve(loaded, speech, text), model.predict(speech, sample_rate=RATE, text=text)
    assert answer.keys() == {"prediction", "probabilities"}
    assert answer["prediction"].numpy().decode() == expected.prediction[0]
    assert answer["probabilities"].numpy()[-1] == pytest.approx(expected.probability[0], abs=1e-5)
    assert [name.decode() for name in loaded.classes.numpy()] == CLASSES


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda speech: speech[:0], "empty"),
        (lambda speech: speech[: RATE - 1], "too short"),
        (lambda speech: speech * 0 + 0.3, "silent"),
        (lambda speech: np.append(speech, np.nan), "non-finite"),
        (lambda speech: np.insert(speech, 999, -np.inf), "non-finite"),
        (lambda speech: speech * 1e20, "too large"),
        (lambda speech: np.stack([speech, speech], axis=1), "expected shape"),
        (lambda speech: speech[None], "expected shape"),
    ],
)
def test_a_waveform_that_cannot_be_scored_is_refused_with_the_reason(loaded, speech, spoil, reason):
    with pytest.raises(tf.errors.InvalidArgumentError, match=reason):
        serve(loaded, spoil(speech))


def test_the_level_does_not_matter_and_a_second_is_enough(loaded, speech):
    quiet, loud = (serve(loaded, speech[:RATE] * gain)["probabilities"] for gain in (1, 32768))
    np.testing.assert_allclose(quiet, loud, atol=1e-4)
    assert np.sum(quiet) == pytest.approx(1)


def test_the_description_and_card_hold_the_runs_results(run, export):
    description, record = (json.loads(path.read_text()) for path in (export / "rbafe.json", run / "metrics.json"))
    assert (description["format"], description["sample_rate"], description["classes"]) == (1, RATE, CLASSES)
    assert description["testing"]["results"] == record["results"]
    assert description["testing"]["speakers_heard"] == 32
    page = MarkdownIt("js-default").render((export / "model_card.md").read_text("utf-8"))
    assert "<td>{value:.3f} ({low:.3f} to {high:.3f})</td>".format(**record["results"]["session"]["uar"]) in page
    assert all(part in page for part in (record["verdict"]["headline"], "synthetic", "Intended use", "Limits"))


def test_no_speaker_path_or_setting_is_exported(run, export):
    everything = b"".join(path.read_bytes() for path in export.rglob("*") if path.is_file())
    for private in ("secret", "synthetic0", run.parent, Path(rbafe.__file__).parent, Path(tf.__file__).parent):
        assert str(private).encode() not in everything


@given(st.lists(st.sampled_from([*"\\`*_[]()<>|&~#!\n -=1.a", "<b>", "&lt;", "http://a.b", "{{1}}"])).map("".join))
def test_a_users_name_stays_text_in_the_card(export, name):
    def parsed(name):
        description = json.loads((export / "rbafe.json").read_text()) | {"target": name, "classes": [name, "x"]}
        description["testing"]["verdict"]["reasons"] = [f"Confound: {name}"]
        tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(model_card(description))
        return [each for token in tokens for each in token.children or [token]]

    odd, plain = parsed(name), parsed("plain")
    assert [token.type for token in odd] == [token.type for token in plain]
    assert odd[1].content == " ".join(f"Model card: dementia, predicting {name}".split()) or name[0].isspace()


def test_a_model_without_its_own_metrics_claims_none(stored_run):
    run = stored_run("rbafe")
    assert describe(open_run(SPEC, run, {}))["testing"]["verdict"]["headline"]
    shutil.copy(run / "model.keras", run / "other.keras")
    assert describe(open_run(SPEC, run / "other.keras", {}))["testing"] is None
    (run / "metrics.json").unlink()
    description = describe(open_run(SPEC, run, {})) | {"versions": {"tensorflow": "2"}}
    assert "nothing here shows that it beats chance" in model_card(description)


@pytest.mark.parametrize("faults", [[0.002], [np.nan], [0, 0.01]])
def test_an_export_that_disagrees_leaves_nothing(model, export, loaded, tmp_path, monkeypatch, faults):
    fault = itertools.cycle(faults)  # one for each probe

    def faulty_keras_model(*_, **__):
        return lambda *given: {"probabilities": serve(loaded, *given)["probabilities"] + next(fault), "prior": 0.5}

    monkeypatch.setattr(exporting, "load_scorer", lambda saved: model.scorer)
    monkeypatch.setattr(exporting, "write_saved_model", lambda _, to, **__: shutil.copy(export / "saved_model.pb", to))
    monkeypatch.setattr(tf.saved_model, "load", lambda folder: loaded)
    monkeypatch.setattr(self_check, "trace_on_waveforms", faulty_keras_model)
    with pytest.raises(self_check.ExportError, match="from the Keras model"):
        model.export(tmp_path / "out")
    assert not any(tmp_path.iterdir())


def test_a_callback_into_python_fails_the_check(model, tmp_path):
    module = tf.Module()
    module.call = tf.function(lambda x: tf.numpy_function(np.abs, [x], tf.float32), [tf.TensorSpec([])])
    tf.saved_model.save(module, tmp_path)
    with pytest.raises(self_check.ExportError, match="calls back into Python"):
        self_check.self_check(model.scorer, tmp_path)


def test_only_an_export_is_overwritten_and_only_when_asked(model, run, export):
    with pytest.raises(rbafe.InputError, match="--overwrite"):
        model.export(export)
    for occupied, reason in ((run, "other files"), (run / "model.keras", "is a file")):
        with pytest.raises(rbafe.InputError, match=reason):
            model.export(occupied, overwrite=True)
    assert check_destination(export, overwrite=True) == export


@pytest.mark.parametrize("failing_move", [None, 0, 1, 2, 3])
def test_overwriting_is_all_or_nothing_and_keeps_other_files(tmp_path, monkeypatch, failing_move):
    def write(folder, text):
        (folder / "variables").mkdir()
        for name in ("rbafe.json", f"variables/{text}"):
            (folder / name).write_text(text)

    def rename(source, target, moves=iter(range(99)), real=Path.rename):  # noqa: B008
        if next(moves) == failing_move:
            raise OSError
        return real(source, target)

    write(tmp_path, "old")
    (tmp_path / "notes").write_text("mine")
    monkeypatch.setattr(Path, "rename", rename)
    with suppress(OSError), atomic_folder(tmp_path) as partial:
        write(partial, "new")
    kept = "new" if failing_move is None else "old"
    files = {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {"notes": "mine", "rbafe.json": kept, kept: kept}


@pytest.mark.integration
def test_the_command_exports_for_tensorflow_alone(cli, stored_run, serve_alone, tmp_path):
    run = stored_run("rbafe")
    assert cli("rbafe.export", run, tmp_path / "out").returncode == 0
    assert "--overwrite" in cli("rbafe.export", run, tmp_path / "out").stderr
    (answer,) = serve_alone(tmp_path / "out", [rbafe.load_audio(run / "synthetic01_0.wav")], [None])
    expected = rbafe.load(run).predict(run / "synthetic01_0.wav")
    assert answer["prediction"] == expected.prediction[0]
    assert answer["probabilities"][-1] == pytest.approx(expected.probability[0], abs=1e-3)


@pytest.mark.integration
def test_the_tokenizer_and_the_transport_need_tensorflow_alone(export, loaded, speech, serve_alone):
    (answer,) = serve_alone(export, [speech], ["Café, um: the jar"])
    np.testing.assert_allclose(
        answer["probabilities"], serve(loaded, speech, "cafe, UM: the jar")["probabilities"], 1e-4
    )
