import numpy as np
import pandas as pd
import pytest

from rbafe.core.data.task import Task
from rbafe.core.evaluation.comparison import pair
from rbafe.core.evaluation.intervals import measure
from rbafe.core.evaluation.predictions import with_predictions
from rbafe.core.evaluation.stored import read_predictions
from rbafe.core.utils.errors import InputError
from tests.evaluation.made_up import stored
from tests.evaluation.simulate import CLASSES, SCORE, table, two_models


@pytest.fixture
def models():
    return two_models(np.random.default_rng(0), CLASSES, 150, 2)


@pytest.fixture
def run(models, tmp_path):
    return stored(tmp_path / "a", models[0], CLASSES)


@pytest.mark.parametrize("task", [SCORE, CLASSES, Task("label", ("NA", "=b", "c,d"))], ids=["score", "two", "three"])
def test_predictions_read_back_give_the_same_metrics(tmp_path, task):
    random = np.random.default_rng(0)
    speakers = np.repeat(["007", "7", "NA", "=x", "-", "e", "f", "g"], 3)
    answers, raw = random.dirichlet(np.ones(task.outputs), (2, 24)) if task.classes else random.normal(size=(2, 24))
    rows = table(task, speakers, np.arange(24) // 3 % max(task.outputs, 2), answers).assign(heard=speakers == "g")
    rows = with_predictions(rows, task, answers, raw=raw, prior=raw[[0] * 24])
    read, read_task = read_predictions(stored(tmp_path / "run", rows, task))
    assert read_task == task
    for per in ("recording", "session"):
        expected, found = (pd.DataFrame(measure(each, task, per=per), dtype=float) for each in (rows, read))
        pd.testing.assert_frame_equal(found, expected, atol=1e-5, rtol=1e-3)


def test_the_better_of_two_runs_is_found(models, run, tmp_path, cli):
    result = cli("dementia.compare", stored(tmp_path / "b", models[1], CLASSES), run)
    assert result.returncode == 0 and "B is better than A" in result.stdout


def test_an_outside_file_as_a_spreadsheet_saves_it_equals_the_run(models, run, tmp_path):
    fair, other = models[1], stored(tmp_path / "b", models[1], CLASSES)
    outside = pd.DataFrame({"File": "C:\\data\\" + fair.path.str.replace("/", "\\"), "Prob": fair.probabilities_1})
    outside[::-1].to_csv(tmp_path / "b.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    expected = pair(run, other).tables()["session"]
    for path in (tmp_path / "b.csv", other / "predictions.csv"):
        pd.testing.assert_frame_equal(pair(run, path).tables()["session"], expected)


def test_classes_alone_are_compared_without_auc_and_missing_rows_are_counted(models, run, tmp_path):
    models[0][["path", "prediction"]][:100].to_csv(tmp_path / "b.csv", index=False)
    paired = pair(tmp_path / "b.csv", run)
    tables, sentences = paired.tables(), paired.sentences
    assert tables["recording"].iloc[0].tolist()[::3] == ["UAR", "+0.000 (+0.000 to +0.000)"]
    assert "A has 100 recordings and B has 300" in sentences[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,prediction\n0.wav,maybe", 'row 2: prediction "maybe" is not a class'),
        ("path,probability\n0.wav,87", "row 2: probabilities must lie between"),
        ("path,prediction\n0.wav,1\naudio/0.wav,0", "row 3: this recording has a prediction already"),
        ("path,prediction,truth,seed\n0.wav,1,0,0\n0.wav,1,1,1", "is not the run's"),
        ("path,prediction\nother/0.wav,1", "names none of the run's recordings"),
        ("path,label\n0.wav,1", 'no "prediction" column'),
    ],
)
def test_a_faulty_outside_file_is_explained(run, tmp_path, text, message):
    (tmp_path / "b.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        pair(run, tmp_path / "b.csv")


def test_runs_on_other_labels_are_not_compared(models, run, tmp_path):
    flipped = models[1].assign(truth=1 - models[1].truth)
    with pytest.raises(InputError, match="differ in the truth"):
        pair(run, stored(tmp_path / "b", flipped.assign(own_truth=flipped.truth), CLASSES))
    with pytest.raises(InputError, match="the same target"):
        pair(run, stored(tmp_path / "c", models[1], SCORE))
