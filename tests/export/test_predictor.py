"""The frozen graph that `predict` runs, and its cache."""

import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import rbafe
from rbafe.core.backend.tracing import trace_on_waveforms
from rbafe.core.model import predictor as engine
from rbafe.core.model.predictor import Predictor, code_version
from rbafe.core.runs.saved import open_run
from rbafe.core.utils.disk_cache import as_array, cache_folder
from rbafe.settings import SPEC


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RBAFE_CACHE", str(tmp_path / "cache"))
    return cache_folder("graphs")


def test_a_prepared_run_predicts_as_keras_does_without_loading_it(stored_run, empty_cache, monkeypatch):
    run = stored_run("rbafe")
    files, speech = set(run.iterdir()), rbafe.load_audio(run / "synthetic01_0.wav")
    Predictor(open_run(SPEC, run, {})).frozen()
    assert set(run.iterdir()) == files
    with monkeypatch.context() as patch:
        patch.delattr(engine, "load_scorer")
        model = rbafe.load(run)
        shutil.rmtree(run)
        table = model.predict([speech, np.tile(speech, 9)], sample_rate=22050)
    keras_model = trace_on_waveforms(model.scorer, reads_text=False)
    expected = [keras_model(signal, None)["probabilities"][1] for signal in (speech, np.tile(speech, 9))]
    np.testing.assert_allclose(table.probability, expected, atol=1e-3)
    with pytest.raises(rbafe.InputError, match="load the run again"):
        model.export(run)


@pytest.mark.integration
def test_half_precision_waveforms_and_models_too_large_to_freeze_agree(stored_run, empty_cache, monkeypatch):
    saved = open_run(SPEC, stored_run("rbafe"), {})
    speech = rbafe.load_audio(saved.model.parent / "synthetic01_0.wav").astype("float16")
    frozen = Predictor(saved)
    for variable in frozen.scorer.trainable_variables:  # What a caller does to the Keras model stays with them.
        variable.assign(variable * 0)
    answer = frozen(speech, None)
    monkeypatch.setattr(engine, "MOST_FROZEN_BYTES", 0)
    np.testing.assert_allclose(answer["raw"], Predictor(saved)(speech.astype("float32"), None)["raw"], atol=1e-5)
    assert len(list(empty_cache.iterdir())) == 1


def test_damaged_weights_are_named(stored_run):
    run = stored_run("rbafe")
    data = bytearray((run / "model.keras").read_bytes())
    data[len(data) // 2] ^= 1
    (run / "model.keras").write_bytes(data)
    with pytest.raises(rbafe.InputError, match="damaged"):
        rbafe.load(run)


def cached_graph(model, code, build):
    """What a Predictor finds for these bytes of a model, if `build` stands for freezing it."""
    predictor = SimpleNamespace(_model=model, _code=code, _fresh_scorer=build)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "freeze", lambda built: {"graph": as_array(built)})
        return Predictor.frozen(predictor)["graph"].tobytes()


def test_a_graph_is_built_again_for_another_model_or_other_code(empty_cache):
    keys = [(b"a", "1"), (b"b", "1"), (b"a", "2")]
    graphs = iter(b"%d" % number for number in range(99))
    assert [cached_graph(*key, graphs.__next__) for key in keys * 2] == [b"0", b"1", b"2"] * 2


def test_the_codes_version_follows_every_line(tmp_path, monkeypatch):
    (tmp_path / "made_up" / "layers").mkdir(parents=True)
    (tmp_path / "made_up" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    versions = []
    for source in ("x = 1", "x = 2"):
        (tmp_path / "made_up" / "layers" / "deep.py").write_text(source)
        versions.append(code_version.__wrapped__("made_up"))
    assert versions[0] != versions[1]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"?"])
def test_a_damaged_graph_is_built_again(empty_cache, damage):
    cached_graph(b"a", "1", lambda: b"first")
    (path,) = empty_cache.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [cached_graph(b"a", "1", built.encode) for built in ("second", "third")] == [b"second"] * 2


def test_a_cache_that_cannot_be_used_does_not_stop_a_prediction(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RBAFE_CACHE", str(tmp_path / "file"))
    assert cached_graph(b"a", "1", lambda: b"graph") == b"graph"


def test_the_graphs_used_longest_ago_make_room(empty_cache, monkeypatch):
    def graph(model, built):
        found = cached_graph(model, "1", lambda: built * 1000)[:1]
        for path in empty_cache.iterdir():
            os.utime(path, (0, path.stat().st_mtime - 60))
        return found

    monkeypatch.setattr(engine, "MOST_CACHED_BYTES", 2800)
    for model in (b"a", b"b", b"a", b"c"):
        graph(model, b"1")
    assert [graph(model, b"2") for model in (b"a", b"c", b"b")] == [b"1", b"1", b"2"]
