"""A second seed and a second study arm beside the first, and the memory that 50 runs leave behind."""

import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.bench import Line, line
from rbafe.core.workflows.studies.plan import plan_study
from rbafe.core.workflows.studies.study import Arm, Study
from rbafe.settings import SPEC, RbafeSettings

RUNS, SETTLED = 50, 5  # The first few still fill TensorFlow's pools.
TINY = {"window": 16, "segment": 16, "filters": 8, "bin_stride": 8, "units": 8, "crops": 1, "attention": False}
TINY |= {"copies": 0, "min_steps": 1, "refit_epochs": 0}


class Readings:
    """A study's probe, which notes the time and the memory as each network is trained."""

    identity = "readings"

    def __call__(self, job, runner, fold):
        return {"clock": time.perf_counter(), "megabytes": psutil.Process().memory_info().rss / 2**20}


def study(folder, changes, seeds):
    """Each network's record, with its clock counted from the start."""
    from rbafe.core.workflows.studies.running import run_arms

    arms = [Arm(str(number), each) for number, each in enumerate(changes)]
    settings = RbafeSettings(dataset="demo", epochs=1, repeats=seeds, linear_share=0, augmentation=0, **TINY)
    probed, start = Study("Repeats", "", arms, (), Readings()), time.perf_counter()
    outcomes = run_arms(probed, plan_study(SPEC, probed, settings, Path(folder), overwrite=False))
    return [fold | {"clock": fold["clock"] - start} for each in outcomes for fold in each.record["folds"]]


def measure(bench):
    networks = bench.call(study, bench.folder / "two", [{}, {"gate": "lif"}], 2)
    first, second_seed, second_arm, _ = np.diff([0, *(each["clock"] for each in networks)])
    yield line("A tiny study's second seed", "its first, from audio files", [second_seed], [first])
    yield line("Its second arm, which is traced anew", "its first, from audio files", [second_arm], [first])

    # Every fourth run has the Bi-LSTM, which takes most of the tracing.
    changes = [{"lstm": number % 4 == 0, "learning_rate": (number + 1) * 1e-4} for number in range(RUNS)]
    memory = [each["megabytes"] for each in bench.call(study, bench.folder / "many", changes, 1)][SETTLED:]
    growth = np.polyfit(range(len(memory)), memory, 1)[0]
    work = f"Memory after {RUNS} tiny runs ({growth:+.2f} MB a run)"
    yield Line(work, f"after {SETTLED + 1}", f"{memory[-1]:.0f} MB", f"{memory[0]:.0f} MB", "", "no growth")
