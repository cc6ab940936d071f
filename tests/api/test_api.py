import contextlib
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import recall_score, roc_auc_score

import dementia
import rbafe
from rbafe.core.api import toolkit
from rbafe.core.config.settings import DataSettings
from rbafe.core.corpora.dataframes import recordings_in
from rbafe.core.runs.folder import workspace
from tests.api.conftest import QUICK, changes, global_state


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("package", [rbafe, dementia])
def test_every_public_name_is_there_even_after_its_command_is_imported(package):
    for command in ("train", "check", "evaluate", "compare"):
        __import__(f"{package.__name__}.{command}")
        assert callable(getattr(package, command))
    assert all(getattr(package, name) and name in dir(package) for name in package.__all__)


def test_a_command_runs_without_a_warning_after_its_function_was_used():
    program = "import rbafe, runpy, sys, warnings; rbafe.train; warnings.simplefilter('error'); "
    program += "assert 'keras' not in sys.modules; sys.argv[1:] = ['--version']; "
    result = python(program + "runpy.run_module('rbafe.train', run_name='__main__')")
    assert (result.stdout, result.stderr) == (f"rbafe {rbafe.__version__}\n", "")


def test_training_and_predicting_change_no_global_state(trained):
    assert trained.changes == []


@pytest.mark.integration
def test_importing_every_module_changes_no_global_state():
    """Beyond what our dependencies do when they are imported."""
    result = python("""
import os, warnings
environment, filters = dict(os.environ), list(warnings.filters)
import rbafe, dementia
assert (environment, filters) == (dict(os.environ), warnings.filters)
import pkgutil, importlib, keras_hub, optuna, pylangacq, scipy.stats, sklearn.linear_model, huggingface_hub.utils
from tests.api.conftest import changes, global_state
for package in (rbafe, dementia):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        before = global_state()
        importlib.import_module(module.name)
        if changed := changes(before):
            print(module.name, changed)
print("done")
""")
    assert result.stdout == "done\n", result.stderr


def test_the_tables_agree_with_scikit_learn(trained):
    result = trained.result
    rows, metrics = result.predictions, result.metrics.loc["recording"]
    assert rows.path.tolist() == trained.table.path[trained.table.split == "test"].tolist()
    assert set(rows.truth) == {"=well", "ill"}
    assert metrics.value["auc"] == pytest.approx(roc_auc_score(rows.truth == "ill", rows.probability))
    assert metrics.value["uar"] == pytest.approx(recall_score(rows.truth, rows.prediction, average="macro"))
    assert result.controls.value["the model"] == result.metrics.value["session", result.controls.metric.iloc[0]]
    assert result.controls.beats_chance["the model"] == result.beats_chance
    assert result.history.epoch.tolist() == [1]


def test_a_result_displays_in_a_notebook(trained):
    result = rbafe.Result(trained.result.folder)
    assert result.figures.keys() == {path.stem for path in (result.folder / "figures").iterdir()}
    assert Image.open(io.BytesIO(result.figures["roc"]._repr_png_())).size == (480, 380)
    result.verdict = "<script>"
    assert "&lt;script&gt;" in result._repr_html_() and "<td>AUC</td>" in result._repr_html_()


def test_a_run_on_a_table_is_repeatable_from_anywhere_and_copies_no_other_column(trained):
    folder = trained.result.folder
    again = rbafe.check(config=folder / "config.yaml")
    assert again.problems == []
    assert again.table.speaker.tolist() == trained.table.index.tolist()
    assert again.table.age.tolist() == trained.table.age.tolist()
    assert not any(b"Private Road" in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_an_interrupted_run_on_a_table_is_taken_up(people, tmp_path, monkeypatch):
    def interrupt(job, folder):
        with workspace(folder, toolkit.to_yaml(job.settings), ""):
            raise KeyboardInterrupt(folder.name)

    monkeypatch.setattr("rbafe.core.workflows.train.run", interrupt)
    monkeypatch.chdir(tmp_path)
    for table, name in [(people, "table"), (people[2:], "table-2"), (people[2:], "table-2"), (people, "table")]:
        with pytest.raises(KeyboardInterrupt, match=f"^{name}$"):
            rbafe.train(table)


def test_a_faulty_table_is_refused_and_leaves_nothing_behind(people, tmp_path):
    table = people.assign(path=["gone.wav", *people.path[1:]])
    assert "row 2 (gone.wav)" in rbafe.check(table).problems[0]
    with contextlib.chdir(tmp_path), pytest.raises(rbafe.InputError, match=r"gone\.wav"):
        rbafe.train(table)
    assert list(tmp_path.iterdir()) == []
    assert "cannot fill 20 folds" in rbafe.check(people, folds=np.int64(20)).problems[0]


@given(
    st.lists(
        st.tuples(
            st.from_regex(r"[#=+'a-zé][a-z0-9 ,;\"é]{0,6}\.wav", fullmatch=True),
            st.integers(0, 10**9),
            st.floats(-1e9, 1e9),
        ),
        min_size=1,
        max_size=5,
    )
)
def test_a_table_is_read_as_it_stands(rows):
    paths, speakers, scores = zip(*rows, strict=True)
    table = pd.DataFrame({"File": map(Path, paths), "Speaker ID": np.array(speakers, float), "score": scores})
    recordings = recordings_in(table, DataSettings())
    assert [each.audio.path for each in recordings] == [Path.cwd() / path for path in paths]
    assert [each.speaker for each in recordings] == list(map(str, speakers))
    assert [float(each.values["score"]) for each in recordings] == pytest.approx(scores, rel=1e-14, abs=0)


def test_a_model_takes_a_table(trained, demo_folder):
    expected = trained.result.predictions[:3]
    with contextlib.chdir(demo_folder):
        found = trained.result.model.predict(expected[["path"]])
    assert found.path.tolist() == expected.path.tolist()
    np.testing.assert_allclose(found.probability, expected.probability, atol=1e-3)


@pytest.mark.integration
def test_evaluate_and_compare_take_results_and_tables(trained, people, tmp_path):
    table = people.assign(label=people.label.map({0: "=well", 1: "ill"}))
    before = global_state()
    other = rbafe.evaluate(trained.result, table, out=tmp_path / "other", positive="ill")
    assert changes(before) == []
    assert len(other.predictions) == 32
    rows = trained.result.predictions
    rows[["path"]].assign(probability=1 - rows.probability).to_csv(tmp_path / "flipped.csv", index=False)
    auc = rbafe.compare(trained.result, tmp_path / "flipped.csv").table.loc["recording", "auc"]
    assert auc["a", "value"] == pytest.approx(trained.result.metrics.value["recording", "auc"])
    assert auc["difference", "value"] == pytest.approx(2 * auc["a", "value"] - 1)


@pytest.mark.integration
def test_the_config_of_a_run_on_a_table_gives_the_same_predictions(trained, tmp_path):
    again = rbafe.train(config=trained.result.folder / "config.yaml", out=tmp_path)
    pd.testing.assert_frame_equal(again.predictions, trained.result.predictions)
    assert QUICK.items() <= again.model.settings.model_dump().items()
