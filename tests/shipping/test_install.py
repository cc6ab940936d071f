"""What users install, built from the last commit and run outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import rbafe

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.integration


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The committed files, with an sdist in `dist`, and a wheel made from that sdist."""
    folder = tmp_path_factory.mktemp("built")
    run("git", "archive", "--output", folder / "source.zip", "HEAD", cwd=ROOT)
    with zipfile.ZipFile(folder / "source.zip") as archive:
        archive.extractall(folder / "source")
    run(sys.executable, "-m", "build", "--installer", "uv", "--outdir", "dist", "source", cwd=folder)
    return folder


def test_the_wheel_holds_both_packages_and_the_configs_and_nothing_else(built):
    with zipfile.ZipFile(built / "source.zip") as source, zipfile.ZipFile(next(built.glob("dist/*.whl"))) as wheel:
        files = [name for name in source.namelist() if not name.endswith("/")]
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    expected = {name for name in files if name.startswith(("rbafe/", "dementia/"))}
    assert shipped == expected | {f"rbafe/{name}" for name in files if name.startswith("configs/")}
    assert {"rbafe/py.typed", "dementia/py.typed", "rbafe/configs/demo.yaml"} <= shipped


@pytest.mark.slow
@pytest.mark.parametrize("form", ["whl", "tar.gz", "git"])
def test_both_demos_run_from_a_fresh_environment(built, tmp_path, form):
    source = f"git+{ROOT.as_uri()}" if form == "git" else next(built.glob(f"dist/*.{form}"))
    python = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    run(sys.executable, "-m", "uv", "venv", "--python", sys.executable, tmp_path / "venv")
    run(sys.executable, "-m", "uv", "pip", "install", "--python", python, source, cwd=tmp_path)
    assert Path(run(python, "-I", "-c", "import rbafe; print(rbafe.__file__)").strip()).is_relative_to(tmp_path)
    for package in ("rbafe", "dementia"):
        assert run(python, "-I", "-m", package, "--version") == f"rbafe {rbafe.__version__}\n"
        arguments = ["--dataset", "demo", "--set", "epochs=1", "--out", package]
        assert "Verdict" in run(python, "-I", "-m", f"{package}.train", *arguments, cwd=tmp_path)
    assert "text_encoder: random" in (tmp_path / "dementia" / "config.yaml").read_text()  # from the bundled demo.yaml
