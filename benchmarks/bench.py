"""What a row measures with. A contender is any function that does the work once and returns the seconds it took."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.worker import Worker
from rbafe.core.backend.startup import import_keras_quietly

THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)
SHARED = Path(os.environ.get("RBAFE_SHARED", "../shared/data")).absolute()  # real recordings, a folder for each set
SETTLE_SECONDS = 0.1  # The last contender's thread pool may still be spinning.


class Line(NamedTuple):
    work: str
    peer: str
    our_time: str
    peer_time: str
    ratio: str
    target: str


def line(work, peer, our_seconds, peer_seconds, target=""):
    """Ratios are taken within each round, whose two times share the machine's conditions."""
    ratios = np.divide(peer_seconds, our_seconds)
    spread = f"{ratios.min():.2f} to {ratios.max():.2f}" if ratios.size > 1 else "one round"
    return Line(work, peer, _median(our_seconds), _median(peer_seconds), f"{np.median(ratios):.2f} ({spread})", target)


def _median(seconds):
    median = np.median(seconds)
    return f"{median:.2f} s" if median >= 1 else f"{1000 * median:.1f} ms"


class Bench:
    """One row's scratch `folder`, empty cache and two workers. Arguments and results travel as JSON."""

    def __init__(self, peers_python, threads, rounds, cleanup):
        self.peers_python, self.threads, self._rounds, self._cleanup = peers_python, threads, rounds, cleanup
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        limits = dict.fromkeys(THREAD_LIMITS, str(threads)) if threads < os.process_cpu_count() else {}
        self.environment = {**os.environ, **limits, "RBAFE_CACHE": str(self.folder / "cache")}

    def ours(self, prepare, *arguments):
        """`prepare(*arguments)`, a module's function, runs untimed in our worker and returns the function to time."""
        return _contender(self._our_worker, _name(prepare), arguments)

    def peer(self, prepare, *arguments):
        """The same in the peers' worker, for "module:function" in `benchmarks.peers`."""
        return _contender(self._peer_worker, f"benchmarks.peers.{prepare}", arguments)

    def call(self, function, *arguments):
        """What a module's function returns in our worker."""
        return self._our_worker.ask("call", _name(function), arguments)

    def command(self, *words, cold=False):
        """A contender that is a whole process. A `cold` one finds the cache empty."""

        def run():
            if cold:
                shutil.rmtree(self.environment["RBAFE_CACHE"], ignore_errors=True)
            start = time.perf_counter()
            done = subprocess.run(list(map(str, words)), env=self.environment, capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stderr)
            return time.perf_counter() - start

        return run

    def part_of(self, name, step):
        """A manifest of every so many recordings of a shared set."""
        table = pd.read_csv(SHARED / name / "manifest.csv")[::step]
        for column in {"path", "transcript"} & set(table):
            table[column] = [SHARED / name / path for path in table[column]]
        table.to_csv(manifest := self.folder / f"{name}-{step}.csv", index=False)
        return manifest

    def race(self, *contenders, rounds, warm_up=1):
        """Seconds as (contender, round). The contenders take turns."""
        seconds = np.zeros((len(contenders), warm_up + (self._rounds or rounds)))
        for turn, number in np.ndindex(seconds.T.shape):
            time.sleep(SETTLE_SECONDS)
            seconds[number, turn] = contenders[number]()
        return seconds[:, warm_up:]

    @cached_property
    def _our_worker(self):
        worker = self._cleanup.enter_context(closing(Worker(sys.executable, self.environment)))
        worker.ask("call", _name(import_keras_quietly), ())  # TensorFlow is set up as our commands set it up.
        return worker

    @cached_property
    def _peer_worker(self):
        return self._cleanup.enter_context(closing(Worker(self.peers_python, self.environment)))


@contextmanager
def open_bench(peers_python, threads, rounds=None):
    with ExitStack() as cleanup:
        yield Bench(peers_python, threads, rounds, cleanup)


def _contender(worker, name, arguments):
    return partial(worker.ask, "time", worker.ask("prepare", name, arguments))


def _name(function):
    return f"{function.__module__}:{function.__name__}"
