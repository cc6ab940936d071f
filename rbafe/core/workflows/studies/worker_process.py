"""The process in which a Dask worker trains. It reads the corpus from disk for itself, and serves one study."""

import json
import os
import sys
import threading
import time
import traceback
from functools import cache, partial
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from rbafe.core.backend.startup import import_keras_quietly
from rbafe.core.config.loading import validate_settings
from rbafe.core.config.model_spec import load_spec
from rbafe.core.utils.errors import InputError, explain_os_error
from rbafe.core.utils.files import make_private_folder, write_text
from rbafe.core.workflows.studies.plan import ArmRun, StudyRequest, arm_runs
from rbafe.core.workflows.studies.study import Study
from rbafe.core.workflows.studies.worker import CLAIMED

if TYPE_CHECKING:
    from rbafe.core.training.resources import Resources

CLAIM, TRACEBACK = ".claim", "error.txt"


def serve() -> None:
    """A line of JSON in for each run, and one out."""
    answers, worker = os.fdopen(os.dup(1), "w"), os.getppid()
    os.dup2(2, 1)  # Libraries print too.
    for count, request in enumerate(sys.stdin):
        text, number, stamp = json.loads(request)
        request = StudyRequest.model_validate_json(text)
        if not count and request.marker.exists():
            if request.start.is_dir():  # It need not be shared, so long as no path starts from it.
                os.chdir(request.start)
            threading.Thread(target=_exit_when_unwanted, args=(request, worker), daemon=True).start()
        print(json.dumps(answer(text, number, stamp)), file=answers, flush=True)


def answer(text: str, number: int, stamp: str) -> str | None:
    """Make the run, and say what went wrong, if anything did."""
    marker = StudyRequest.model_validate_json(text).marker
    try:
        if not marker.exists():
            return f"It cannot see {marker.parent}; the study and the corpus must be on a shared file system."
        return _make(text, number, stamp)
    except InputError as error:
        return str(error)
    except OSError as error:
        return explain_os_error(error)
    except Exception as error:  # Its message could quote a transcript, so that stays on the disk.
        write_text(path := marker.with_name(TRACEBACK), traceback.format_exc())
        return f"It raised {type(error).__name__}; the details are in {path}."


def _exit_when_unwanted(request: StudyRequest, worker: int) -> None:
    """That frees the run for another worker, and the GPU for other work. Checkpoints are whole at every moment."""
    while os.getppid() == worker and request.marker.exists():
        time.sleep(0.5)
    os._exit(0)


@cache
def _planned(text: str) -> tuple[Study, list[ArmRun]]:
    request = StudyRequest.model_validate_json(text)
    spec, study = load_spec(request.package), request.study()
    return study, arm_runs(spec, study, validate_settings(spec, request.settings), request.marker.parent)


@cache
def _first_resources(text: str) -> "Resources":
    from rbafe.core.training.resources import load_resources

    return load_resources(_planned(text)[1][0].job)


def _make(text: str, number: int, stamp: str) -> str | None:
    study, runs = _planned(text)
    if (run := runs[number]).stamp != stamp:
        return (
            "It finds other recordings, labels or transcripts than this command did; give both the same files and "
            "the same RBAFE_DATA and RBAFE_CACHE."
        )
    import_keras_quietly()
    from rbafe.core.workflows.studies.running import run_arm

    make_private_folder(run.folder)
    try:
        claim = FileLock(run.folder / CLAIM).acquire(blocking=False)
    except Timeout:  # such as by a worker that was given up for dead
        return CLAIMED
    with claim:
        run_arm(study, run, partial(_first_resources, text))
    return None


if __name__ == "__main__":
    serve()
