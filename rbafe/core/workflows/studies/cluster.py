"""Sending a study's runs to a Dask cluster. The results come back through the study's folder."""

import importlib.util
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rbafe.core import __version__
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.progress import log
from rbafe.core.workflows.studies.plan import ArmRun, StudyRequest

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_SECONDS = 5
SETTLE_SECONDS = 90  # NFS may go on denying for a minute that another machine's file exists.
RESUME = "The same command goes on from here."


@contextmanager
def connection(address: str) -> Iterator["Client"]:
    if importlib.util.find_spec("distributed") is None:
        raise InputError('--scheduler needs Dask; install it with pip install "rbafe[cluster]".')
    from distributed import Client

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # It logs as tracebacks what we explain.
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        reason = "no answer" if isinstance(error, OSError) else error
        raise InputError(
            f'Cannot reach a Dask scheduler at "{address}" ({reason}); give the tcp://HOST:PORT that it printed.'
        ) from None
    with client:
        yield client


def run_on_cluster(client: "Client", request: StudyRequest, runs: Sequence[ArmRun]) -> None:
    """Returns once every run is finished. Dask gives a dead worker's run to another, which resumes it."""
    from distributed import as_completed

    left = {number: run for number, run in enumerate(runs) if not run.is_finished()}
    task, text = _task(__version__), request.model_dump_json()
    request.marker.touch()
    try:
        with _explaining_a_lost_scheduler():
            if left and not client.nthreads():
                log("The cluster has no workers yet; waiting for them.")
            futures = {
                client.submit(task, text, number, run.stamp, key=f"rbafe-{request.token}-{number}"): run
                for number, run in left.items()
            }
            for done, future in enumerate(as_completed(futures), len(runs) - len(left) + 1):
                _require_success(future, futures[future])
                log(f"Finished {done} of {len(runs)}: {futures[future].arm.name}.")
    finally:
        request.marker.unlink(missing_ok=True)


def _task(version: str) -> Callable[[str, int, str], str | None]:
    """A nested function is sent whole, so it runs where this rbafe is missing. It returns what went wrong."""

    def task(request: str, number: int, stamp: str) -> str | None:
        from distributed import get_worker

        try:
            found = f"rbafe {importlib.import_module('rbafe').__version__}"
        except ImportError:
            found = "no rbafe"
        if found == f"rbafe {version}":
            from rbafe.core.workflows.studies.worker import work

            problem = work(request, number, stamp)
        else:
            problem = f"It has {found}, and this command is rbafe {version}; start workers from this environment."
        return problem and f"the worker {get_worker().address}. {problem}"

    return task


def _require_success(future: "Future", run: ArmRun) -> None:
    from distributed import KilledWorker

    try:
        problem = future.result()
    except KilledWorker:
        problem = f"several workers, which died while making it. Give each more memory. {RESUME}"
    except ImportError as error:
        problem = f"a worker that cannot import {error.name}; start workers from this environment."
    if problem:
        raise InputError(f'"{run.arm.name}" failed on {problem}')
    deadline = time.monotonic() + SETTLE_SECONDS
    while not run.is_finished():
        if time.monotonic() > deadline:
            raise InputError(f"A worker finished {run.folder}, but its files cannot be seen from here. {RESUME}")
        time.sleep(1)


@contextmanager
def _explaining_a_lost_scheduler() -> Iterator[None]:
    from distributed.comm import CommClosedError

    try:
        yield
    except CancelledError, CommClosedError:
        raise InputError(f"The scheduler went away, or cancelled the study; start it again. {RESUME}") from None
