"""Every command and Python example in README.md and docs/, run in order in a scratch folder for each page.

What is real: option parsing, settings, the audit, the plan, and all of check, predict, evaluate, compare, explain and
export. What stands in:

- Files that an example reads are made from the demo corpus, by their names: a manifest for *.csv, audio for *.wav and
  the like, a folder of audio for NAME/, the page's YAML for *.yaml, and a trained run for runs/NAME.
- Training happens once for each model and kind of target, on tiny settings. Later examples get a copy.
- `study`, `tune` and `selftest` stop where TensorFlow would start, and a named corpus or a download where it is missed.
- A command with an address, an absolute path, a $VARIABLE or "...", or in running text, only has its options looked up.
- Other programs (pip, docker, sbatch, rm) are never run, nor is Python that imports subprocess, Dask or an HTTP client.

Put `<!-- not run: the reason -->` above any other block that cannot run. Its syntax and our
commands' options are still checked.
"""

import ast
import contextlib
import io
import re
import runpy
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import rbafe
from dementia.settings import SPEC as DEMENTIA
from rbafe.core.audio.formats import MEDIA
from rbafe.core.backend import startup as backend
from rbafe.core.checks.leakage_guard import LeakageGuard
from rbafe.core.runs.job import prepare
from rbafe.core.workflows import fit as fitted
from rbafe.core.workflows import train as runner
from rbafe.settings import SPEC as RBAFE
from tests.core.test_runs import TINY
from tests.shipping import examples

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SPECS = {"rbafe": RBAFE, "dementia": DEMENTIA}
SMALLEST = {
    "rbafe": {**TINY, "epochs": 1},
    "dementia": {"text_encoder": "random", "image_encoder": "random", "fine_tune": False, "tokens": 32, "epochs": 1},
}
OF_THE_DATA = {"dataset", "data", "target", "positive", "cutoff", "one_recording_per_speaker"}
LACKING = re.compile(r"No \w+ recordings.* were found|could not be downloaded")
REACHES_OUT = re.compile(r"^(import|from) (subprocess|dask|distributed|requests|urllib|http)", re.MULTILINE)
LONG_COMMANDS = (".study", ".tune", ".selftest")
SHELLS = ("sh", "bash", "shell", "console")


class ReadyToTrain(BaseException):
    pass


class StandIns:
    """The files that examples name, and training that is done once and then copied."""

    def __init__(self, demo, folder):
        table = pd.read_csv(demo / "manifest.csv")[16:64]
        self.table = table.assign(**{name: [demo / each for each in table[name]] for name in ("path", "transcript")})
        self.folder, self.manifest, self.fits = folder, folder / "manifest.csv", {}
        self.table.to_csv(self.manifest, index=False)
        self.real_run, self.real_fit = runner.run, fitted.fit

    def run_for(self, package, target="label"):
        spec, folder = SPECS[package], self.folder / f"{package}-{target}"
        if not folder.exists():
            settings = spec.settings(dataset=str(self.manifest), target=target, **SMALLEST[package])
            self.real_run(prepare(spec, settings), folder)
        return folder

    def run(self, job, folder, **_):
        trained = self.run_for(job.spec.name, "label" if job.audit.task.classes else "score")
        shutil.copytree(trained, folder, dirs_exist_ok=True)
        return rbafe.Result(folder).record

    def fit(self, job, guard):
        spec, key = job.spec, (job.spec.name, job.audit.task.outputs)
        if key not in self.fits:
            smallest = spec.settings(**job.settings.model_dump(include=OF_THE_DATA), **SMALLEST[spec.name])
            self.fits[key] = self.real_fit(prepare(spec, smallest, with_test=False), LeakageGuard(None))
        return self.fits[key]

    def provide(self, name, package, yaml):
        path = Path(name)
        if not re.fullmatch(r"\w[\w./-]*", name) or ".." in name or path.exists():
            return
        if re.fullmatch(r"runs/[\w-]+/?", name):
            shutil.copytree(self.run_for(package), path)
        elif name.endswith("/"):
            for number in range(2):
                self.provide(f"{name}{number}.wav", package, yaml)
        elif path.parts[0] == "runs" and not Path(*path.parts[:2]).exists():
            self.provide("/".join(path.parts[:2]), package, yaml)
            self.provide(name, package, yaml)
        elif content := self._content(path, package, yaml):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            if re.fullmatch(MEDIA, path.suffix):
                shutil.copy(self.table.transcript.iloc[0], path.with_suffix(".txt"))

    def _content(self, path, package, yaml):
        if re.fullmatch(MEDIA, path.suffix):
            return self.table.path.iloc[0].read_bytes()
        if path.suffix == ".csv":
            return (
                self.run_for(package) / "predictions.csv" if "predictions" in path.name else self.manifest
            ).read_bytes()
        foreign = {name for spec in SPECS.values() for name in spec.settings.model_fields}
        foreign -= SPECS[package].settings.model_fields.keys()  # A page may show one file for both models.
        lines = [line for line in yaml.splitlines() if line.partition(":")[0] not in foreign]
        return "\n".join(lines).encode() if path.suffix == ".yaml" else None


@pytest.fixture(scope="module")
def stand_ins(demo_folder, tmp_path_factory):
    return StandIns(demo_folder, tmp_path_factory.mktemp("stand-ins"))


@pytest.fixture
def scratch(stand_ins, tmp_path, monkeypatch):
    """A folder to work in, with no network."""

    def refuse(_, address):
        pytest.fail(f"An example connects to {address}; mark its block as not run.")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(runner, "run", stand_ins.run)
    monkeypatch.setattr(fitted, "fit", stand_ins.fit)


def call(module, arguments):
    """Run a command in this process. Returns its exit status and all that it printed."""

    def start():
        if module.endswith(LONG_COMMANDS):
            raise ReadyToTrain

    printed, status = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), 0
    with (
        pytest.MonkeyPatch.context() as patch,
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
    ):
        patch.setattr(sys, "argv", [module, *arguments])
        patch.setattr(backend, "import_keras_quietly", start)
        if "." in module:
            patch.delitem(sys.modules, module, raising=False)  # runpy warns of one that another test imported
        try:
            runpy.run_module(module, run_name="__main__")
        except ReadyToTrain:
            pass
        except SystemExit as end:
            status = end.code
    return status, printed.buffer.getvalue().decode()


def look_up_options(module, arguments):
    if module.split(".")[-1].isupper():  # a placeholder, such as rbafe.COMMAND
        return
    known = re.findall(r"--[\w-]+", call(module, ["--help"])[1])
    assert {each.split("=")[0] for each in arguments if each.startswith("--")} <= set(known), (module, arguments)


def run_command(module, arguments, stand_ins, yaml):
    if any(re.search(r"\$|\.\.|…|(^|=|:)/", argument) for argument in arguments):
        return look_up_options(module, arguments)
    for name in examples.read_by_command(module, arguments):
        stand_ins.provide(name, module.split(".")[0], yaml)
    status, printed = call(module, arguments)
    assert status == 0 or LACKING.search(printed), f"{module} {' '.join(arguments)}\n{printed}"
    return None


def run_python(block, page, names, stand_ins, yaml):
    for statement in ast.increment_lineno(ast.parse(block.code), block.line - 1).body:
        package = "dementia" if "dementia" in ast.unparse(statement) else "rbafe"
        for name in examples.read_by_python(statement):
            stand_ins.provide(name, package, yaml)
        try:
            exec(compile(ast.Module([statement], []), str(page), "exec"), names)
        except rbafe.InputError as error:
            if not LACKING.search(str(error)):
                raise


def run_page(page, stand_ins):
    text, names = page.read_text("utf-8"), {"__name__": "example"}
    blocks = examples.blocks(text)
    assert 2 * len(blocks) == len(re.findall(r"^ *```", text, re.MULTILINE)), "a block was not understood"
    for module, arguments in examples.inline_commands(text):
        look_up_options(module, arguments)
    for block in blocks:
        nearest = sorted(
            (each for each in blocks if each.language == "yaml"), key=lambda each: abs(each.line - block.line)
        )
        yaml = nearest[0].code if nearest else "epochs: 1"
        if block.language == "python" and block.runs and not REACHES_OUT.search(block.code):
            run_python(block, page, names, stand_ins, yaml)
        elif block.language == "python":
            ast.parse(block.code)
        elif block.language in SHELLS:
            subprocess.run(["bash", "-n"], input=block.code, text=True, check=True)
        for module, arguments in examples.commands(block.code) if block.language != "python" else ():
            if block.runs:
                run_command(module, arguments, stand_ins, yaml)
            else:
                look_up_options(module, arguments)


@pytest.mark.integration
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, stand_ins, scratch):
    run_page(page, stand_ins)


@pytest.mark.integration
@pytest.mark.parametrize(
    "text",
    [
        "```sh\npython -m rbafe.train --dataset manifest.csv --epochs 3\n```",
        "```sh\ncd . && .venv/bin/python -m rbafe.study gates \\\n --dataset m.csv --out s --set unit=3  # why\n```",
        "<!-- not run: Slurm -->\n```sh\nsrun python -m rbafe.train --sed $SEED\n```",
        "Run `python -m rbafe.check --corpus demo`.",
        "```python\nimport rbafe\nrbafe.check('manifest.csv', epoch=3)\n```",
    ],
)
def test_a_wrong_example_fails(text, stand_ins, scratch):
    Path("page.md").write_text(text)
    with pytest.raises((AssertionError, rbafe.InputError), match=r"--epochs|unit|--sed|--corpus|epoch"):
        run_page(Path("page.md"), stand_ins)
