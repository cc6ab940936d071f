"""Whether a SavedModel, read back from disk, stands alone and answers as the Keras model does."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from rbafe.core.audio import synthetic
from rbafe.core.audio.reading import resample
from rbafe.core.backend.tracing import trace_on_waveforms
from rbafe.core.corpora import demo
from rbafe.core.model.scorer import CLOSE, Scorer, agree
from rbafe.core.utils.errors import ExportError

PROBES = (1.0, 0), (3.3, 12), (7.1, 60), (33.0, 400)  # seconds and words, from part of a window to several


def self_check(scorer: Scorer, folder: Path) -> dict[str, Any]:
    """What was compared and how far apart the answers were. Raises ExportError if they disagree."""
    exported = tf.saved_model.load(str(folder))
    serve = exported.signatures[tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY]
    graph = serve.graph.as_graph_def()
    nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
    if callbacks := sorted({node.op for node in nodes if "PyFunc" in node.op}):
        raise ExportError(f"the graph calls back into Python ({', '.join(callbacks)})")
    original, classes = trace_on_waveforms(scorer, reads_text=scorer.front_end.reads_text), scorer.task.classes
    gaps = []
    for waveform, text in _probes(scorer.settings.sample_rate):
        given = {"waveform": waveform, "text": text}
        got = serve(**{name: tf.constant(given[name]) for name in serve.structured_input_signature[1]})
        expected, compared = original(waveform, text), "probabilities" if classes else "prediction"
        gaps.append(np.max(np.abs(got[compared] - expected[compared]) / np.maximum(np.abs(expected[compared]), 1)))
        if classes:
            support = dict(zip(classes, got["probabilities"].numpy() / expected["prior"], strict=True))
            if support.get(got["prediction"].numpy().decode(), -1) < max(support.values()) - CLOSE:
                raise ExportError("it names another class than its probabilities point to")
    if not agree(gaps):
        raise ExportError(f"its answers are up to {np.max(gaps):.2g} from the Keras model's")
    return {"synthetic_recordings": len(gaps), "largest_difference": float(np.max(gaps))}


def _probes(sample_rate: int) -> Iterator[tuple[np.ndarray, str]]:
    random = np.random.default_rng(0)
    vocabulary = " ".join([*demo.SUBJECTS, *demo.ACTIONS, *demo.OBJECTS, "um Café."]).split()
    for seconds, words in PROBES:
        voice = synthetic.synthetic_voice(random, random.uniform(100, 220), random.random(), seconds)
        yield resample(voice, synthetic.RATE, sample_rate), " ".join(random.choice(vocabulary, words))
