"""From files to Whisper-tiny's pooled layers, beside a probe in transformers. Ours adds the six features.

The recordings are spread evenly over $RBAFE_SHARED's ravdess and speechocean.
"""

import os
from pathlib import Path

import pandas as pd

import rbafe
from benchmarks.bench import line
from rbafe.core.config.loading import resolve_settings
from rbafe.core.utils.progress import map_in_threads
from rbafe.settings import SPEC

SHARED = Path(os.environ.get("RBAFE_SHARED", "../shared/data"))
RECORDINGS = {"ravdess": 12, "speechocean": 10}


def ours(paths):
    from rbafe.core.backend.tracing import trace_on_waveforms
    from rbafe.model import build_front_end

    settings = resolve_settings(SPEC, "pretrained", {})
    front_end = trace_on_waveforms(build_front_end(settings), reads_text=False)

    def embed(path):
        return front_end(rbafe.load_audio(path, sample_rate=settings.sample_rate), None)

    embed(paths[0])
    return lambda: map_in_threads(embed, paths, description="Features")


def measure(bench):
    for name, count in RECORDINGS.items():
        listed = pd.read_csv(SHARED / name / "manifest.csv").path
        paths = [str(SHARED / name / path) for path in listed[:: len(listed) // count][:count]]
        times = bench.race(bench.ours(ours, paths), bench.peer("probes:embedding", paths), rounds=3, warm_up=0)
        yield line(f"Embedding {count} recordings of {name}", "Whisper-tiny probe, transformers", *times, "2")
