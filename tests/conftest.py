import gc
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import settings

from rbafe.core.backend.startup import ENVIRONMENT
from rbafe.core.config.settings import DataSettings
from rbafe.core.corpora.demo import load_demo

os.environ.update(ENVIRONMENT)  # As in the commands, so that results here equal theirs to the last bit.
os.environ["TF_NUM_INTRAOP_THREADS"] = "1"  # Likewise, since a command may choose its own number.

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RBAFE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("RBAFE_DATA", raising=False)
        yield


@pytest.fixture(autouse=True)
def unfrozen_garbage_collector():
    """A command run in this process freezes its objects, which hides them from Hypothesis and from tests of leaks."""
    yield
    gc.unfreeze()


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings, for tests marked `shared`."""
    return Path(os.environ.get("RBAFE_SHARED", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def cli():
    """Run `python -m module arguments...` as a user would. No command may ever end in a traceback."""

    def run(module, *arguments, **options):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def demo_training(cli, tmp_path_factory):
    """The README's demo, trained once for all workers: its folder, and what it printed."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    with FileLock(folder / "demo.lock"):
        if not (folder / "printed.json").exists():
            result = cli("rbafe.train", "--dataset", "demo", cwd=folder)
            assert result.returncode == 0, result.stderr
            (folder / "printed.json").write_text(json.dumps({"stdout": result.stdout, "stderr": result.stderr}))
    return folder / "runs" / "demo", SimpleNamespace(**json.loads((folder / "printed.json").read_text()))


@pytest.fixture(scope="session")
def demo_run(demo_training):
    return demo_training[0]


@pytest.fixture(scope="session")
def demo_folder():
    """The demo's audio, transcripts and manifest.csv."""
    return load_demo(DataSettings()).recordings[0].audio.path.parent
