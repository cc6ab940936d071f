"""What runs inside a Dask worker: it hands a study's runs, one at a time, to a process of its own.

Keras seeds its layers from Python's global generator, which a worker's threads also draw from at every heartbeat. So
training in the worker itself would not be repeatable.
"""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

RETRY_SECONDS = 2
CLAIMED = "claimed"  # the answer when another process is making the run

_busy = threading.Lock()
_processes: dict[str, subprocess.Popen[str]] = {}  # by request; only the latest is kept


def work(request: str, number: int, stamp: str) -> str | None:
    """Returns what went wrong, if anything did. `request` is JSON, and `stamp` the run's as planned."""
    from distributed import Reschedule

    if not _busy.acquire(timeout=RETRY_SECONDS):
        raise Reschedule
    try:
        answer = _ask(request, number, stamp)
    finally:
        _busy.release()
    if answer == CLAIMED:
        time.sleep(RETRY_SECONDS)
        raise Reschedule
    return answer


def _ask(request: str, number: int, stamp: str) -> str | None:
    if request not in _processes:
        _stop()
        paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
        _processes[request] = subprocess.Popen(
            [sys.executable, "-P", "-m", "rbafe.core.workflows.studies.worker_process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": paths},
            text=True,
        )
    process = _processes[request]
    with suppress(BrokenPipeError):
        print(json.dumps([request, number, stamp]), file=process.stdin, flush=True)
    if process.stdout and (line := process.stdout.readline()):
        return json.loads(line)
    status = process.wait()
    _stop()
    return f"Its training process ended with status {status}; see the worker's log, or give it more memory."


def _stop() -> None:
    while _processes:
        _, process = _processes.popitem()
        process.kill()
        process.communicate()
