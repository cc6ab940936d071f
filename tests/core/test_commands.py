"""What the commands refuse, and that they do so without importing TensorFlow."""

import errno
import json
import os
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import pytest

from rbafe.core.commands import shell
from rbafe.core.runs.folder import claimed_folder, workspace
from rbafe.core.utils.errors import InputError
from tests.corpora.makers import wav, write


@pytest.fixture
def light(cli, tmp_path, monkeypatch):
    """Runs a command where importing TensorFlow or Keras ends in a traceback, which `cli` refuses."""
    for name in ("tensorflow", "keras"):
        (tmp_path / f"{name}.py").write_text("raise SystemError")
    return lambda *arguments: cli(*arguments, cwd=tmp_path)


@pytest.mark.parametrize("package", ["rbafe", "dementia"])
@pytest.mark.parametrize("command", ["train", "check", "predict", "study"])
def test_help(light, package, command):
    assert f"python -m {package}.{command}" in light(f"{package}.{command}", "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rbafe.train", "Give --dataset"),
        ("rbafe.train --dataset avec2014", "_Depression.csv"),
        ("rbafe.train --dataset demo --set unit=3", 'did you mean "units"'),
        ("rbafe.train --dataset demo --config small", "not for rbafe"),
        ("rbafe.train --dataset demo --set covariates=[agee]", "agee"),
        ("rbafe.predict nowhere a.wav", "holds no trained model"),
        ("rbafe.study gates --dataset demo --noise . --out s", "no use for --noise"),
        ("rbafe.study noise --dataset demo --noise nowhere --out s", "holds no audio"),
        ("dementia.train --dataset demo --set resampler=none", "transport=false"),
    ],
)
def test_mistakes_get_a_message_and_leave_nothing_behind(light, tmp_path, arguments, message):
    result = light(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert {path.stem for path in tmp_path.iterdir()} <= {"tensorflow", "keras", "__pycache__"}


@pytest.mark.parametrize("package", ["rbafe", "dementia"])
@pytest.mark.integration
def test_check_passes_the_demo_and_writes_a_manifest_that_passes_too(light, package):
    assert "synthetic" in light(f"{package}.check", "--dataset", "demo", "--manifest", "out.csv").stdout
    again = light(f"{package}.check", "--dataset", "out.csv")
    assert (again.returncode, "No problems" in again.stdout) == (0, True)


def test_check_and_train_list_the_same_problems(light, demo_folder, tmp_path):
    header, *rows = (demo_folder / "manifest.csv").read_text().splitlines()
    rows[0], rows[40] = rows[0].replace(",test,", ",train,"), f"gone{rows[40]}"
    (tmp_path / "m.csv").write_text("\n".join([header, *(f"{demo_folder}/{row}" for row in rows)]))
    for command in ("rbafe.check", "rbafe.train"):
        result = light(command, "--dataset", "m.csv")
        assert result.returncode == 2
        assert all(part in result.stderr for part in ("2 problems", "row 42", "synthetic00"))


def test_a_run_is_not_overwritten_unasked(light, demo_run):
    before = (demo_run / "metrics.json").read_bytes()
    assert "--overwrite" in light("rbafe.train", "--dataset", "demo", "--out", demo_run).stderr
    assert (demo_run / "metrics.json").read_bytes() == before


def test_a_model_that_cannot_be_opened_says_why(light, demo_run, tmp_path):
    assert "is a run of rbafe" in light("dementia.predict", demo_run, "a.wav").stderr
    assert "fixed once trained" in light("rbafe.predict", demo_run, "a.wav", "--set", "units=3").stderr
    (tmp_path / "cut.keras").write_bytes((demo_run / "model.keras").read_bytes()[:5000])
    assert "damaged" in light("rbafe.predict", "cut.keras", "a.wav").stderr
    with zipfile.ZipFile(tmp_path / "new.keras", "w") as archive:
        archive.writestr("config.json", json.dumps({"config": {"format": 99}}))
    assert "newer rbafe" in light("rbafe.predict", "new.keras", "a.wav").stderr


def test_default_folders_are_numbered_and_an_unfinished_one_is_taken_up(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs/x").mkdir(parents=True)
    Path("runs/x/metrics.json").touch()
    with pytest.raises(KeyboardInterrupt), workspace(Path("runs/x-2"), "mine", "data"):
        raise KeyboardInterrupt
    for config, expected in ("mine", "runs/x-2"), ("other", "runs/x-3"):
        with claimed_folder(None, "x", {Path("runs/x-2"): config}.get, overwrite=False) as folder:
            assert folder == Path(expected)


@pytest.mark.parametrize("overwrite", [False, True])
def test_two_runs_never_share_a_folder_and_a_refused_one_leaves_none(tmp_path, monkeypatch, overwrite):
    monkeypatch.chdir(tmp_path)
    claim = partial(claimed_folder, name="x", config_in=str, overwrite=overwrite)
    with claim(None) as first, claim(None) as second:
        assert (first.name, second.name) == ("x", "x-2")
        with pytest.raises(InputError, match="Another process"), claim(first):
            pass
    assert not list(tmp_path.iterdir())


def test_finished_folds_are_kept_only_for_the_same_data(tmp_path):
    found = []
    for data in ("old", "old", "new"):
        with pytest.raises(KeyboardInterrupt), workspace(tmp_path, "config", data) as state:
            found.append((state / "fold").exists())
            (state / "fold").touch()
            raise KeyboardInterrupt
    assert found == [False, True, False]


def test_two_processes_cannot_train_into_one_folder(tmp_path):
    with workspace(tmp_path, "a", "a"), pytest.raises(InputError, match="Another"), workspace(tmp_path, "a", "a"):
        pass


def test_a_full_disk_is_named(monkeypatch, capsys):
    def fill(toolkit):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(sys, "argv", ["train"])
    with pytest.raises(SystemExit, match="1"):
        shell.execute("rbafe", shell.make_parser("rbafe", "train", ""), fill)
    assert "The disk is full" in capsys.readouterr().err


def test_importing_the_packages_is_light_and_core_knows_neither_model():
    program = "import sys, rbafe, dementia; print(*{'keras', 'tensorflow', 'pandas'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", program], text=True).strip()
    core = Path(shell.__file__).parents[1]
    imports = [
        line.split()[1]
        for path in core.rglob("*.py")
        for line in path.read_text("utf-8").splitlines()
        if line.lstrip().startswith(("from rbafe.", "from dementia"))
    ]
    assert all(name.startswith("rbafe.core") for name in imports)


def test_check_replaces_only_its_own_untouched_table_and_prints_any_class(cli, tmp_path):
    rows = "".join(f"{wav(tmp_path / f'{n}.wav').name},p{n},{'抑郁' if n % 2 else 'control'}\n" for n in range(10))
    manifest, out = write(tmp_path / "m.csv", f"path,speaker,label\n{rows}"), tmp_path / "out.csv"

    def check(*options):
        western = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return cli("rbafe.check", "--dataset", manifest, "--manifest", *options, env=western).returncode

    assert [check(tmp_path / "0.wav", "--overwrite"), check(out), check(out)] == [2, 0, 0]
    write(out, "my edits")
    assert (check(out), out.read_text(), check(out, "--overwrite")) == (2, "my edits", 0)
