import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).parents[1] / "core" / "stored"


@pytest.fixture(scope="session")
def stored_run(tmp_path_factory):
    """A fresh copy of a package's tiny stored run, with the recording synthetic01_0.wav in it."""

    def unpack(name):
        folder = tmp_path_factory.mktemp(name)
        with zipfile.ZipFile(STORED / f"{name}-1.zip") as archive:
            archive.extractall(folder)
        return folder

    return unpack


@pytest.fixture
def serve_alone(tmp_path):
    """An export's answers, from a process that has TensorFlow and cannot import our packages."""

    def serve(export, waveforms, texts):
        np.savez(tmp_path / "waveforms.npz", *waveforms)
        command = [sys.executable, "-I", Path(__file__).with_name("alone.py"), export, tmp_path / "waveforms.npz"]
        done = subprocess.run(command, input=json.dumps(texts), capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return serve
