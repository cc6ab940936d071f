"""A tuned run's folder: a run's own, with the search in a folder inside it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rbafe.core.configuration import to_yaml
from rbafe.core.settings import Settings
from rbafe.core.training.job import run_name
from rbafe.core.training.run_folder import CONFIG, SEARCH, UNFINISHED, claim, require_free
from rbafe.core.tuning.plan import Method

TRIALS, SPACE = "trials.csv", "space.yaml"


def chosen_name(search: int | str) -> str:
    return f"chosen-{search}.yaml"


def identity(settings: Settings, method: Method) -> str:
    """What an unfinished search must match to be resumed."""
    return f"{method.identity()}---\n{to_yaml(settings)}"


@contextmanager
def claimed_tuned_folder(out: Path | None, settings: Settings, method: Method, *, overwrite: bool) -> Iterator[Path]:
    """`out`, or else runs/NAME-tuned. It must be free, or hold this very search unfinished."""
    folder, wanted = out or Path("runs", f"{run_name(settings)}-tuned"), identity(settings, method)
    with claim(folder):
        if not (folder / SEARCH / UNFINISHED / CONFIG).exists():
            require_free(folder, wanted, overwrite=overwrite)
        require_free(folder / SEARCH, wanted, overwrite=overwrite)
        yield folder
