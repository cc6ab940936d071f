import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RBAFE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("RBAFE_DATA", raising=False)
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings, for tests marked `shared`."""
    return Path(os.environ.get("RBAFE_SHARED", Path(__file__).parents[2] / "shared" / "data"))
