"""From files to an encoder's pooled layers, beside a probe in transformers. Ours adds the six features.

The recordings are spread evenly over $RBAFE_SHARED's ravdess and speechocean.
"""

import pandas as pd

import rbafe
from benchmarks.bench import SHARED, line
from rbafe.core.config.loading import resolve_settings
from rbafe.core.utils.progress import map_in_threads
from rbafe.settings import SPEC

RECORDINGS = {"ravdess": 12, "speechocean": 2}
ENCODERS = {"whisper": "openai/whisper-tiny", "wav2vec2": "facebook/wav2vec2-base-960h"}


def ours(paths, encoder):
    from rbafe.core.backend.tracing import trace_on_waveforms
    from rbafe.model import build_front_end

    settings = resolve_settings(SPEC, "pretrained", {"speech_encoder": encoder})
    front_end = trace_on_waveforms(build_front_end(settings), reads_text=False)

    def embed(path):
        return front_end(rbafe.load_audio(path, sample_rate=settings.sample_rate), None)

    embed(paths[0])
    return lambda: map_in_threads(embed, paths, description="Features")


def measure(bench):
    for name, count in RECORDINGS.items():
        listed = pd.read_csv(SHARED / name / "manifest.csv").path
        paths = [str(SHARED / name / path) for path in listed[:: len(listed) // count][:count]]
        for kind, encoder in ENCODERS.items():
            peers = {"A probe in transformers": bench.peer("probes:embedding", paths, kind)}
            if kind == "wav2vec2":
                peers["The same, cut to our four layers"] = bench.peer("probes:embedding", paths, kind, 4)
            own, *others = bench.race(bench.ours(ours, paths, encoder), *peers.values(), rounds=3, warm_up=0)
            for peer, seconds in zip(peers, others, strict=True):
                yield line(f"{encoder} on {count} recordings of {name}", peer, own, seconds, "2")
