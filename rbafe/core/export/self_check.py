"""Whether a SavedModel, read back from disk, stands alone and answers as the Keras model does."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from rbafe.core.audio.reading import resample
from rbafe.core.corpora import demo
from rbafe.core.model.agreement import CLOSE, FARTHEST
from rbafe.core.model.scorer import Scorer
from rbafe.core.model.tracing import on_waveforms
from rbafe.core.signal import synthetic

PROBES = (1.0, 0), (3.3, 12), (7.1, 60), (33.0, 400)  # seconds and words, from part of a window to several


class ExportError(RuntimeError):
    """The SavedModel is wrong, which is our fault and not the input's."""


def self_check(scorer: Scorer, folder: Path) -> dict[str, Any]:
    """What was compared and how far apart the answers were. Raises ExportError if they disagree."""
    if callbacks := sorted(op for op in _ops(folder) if "PyFunc" in op):
        raise ExportError(f"the graph calls back into Python ({', '.join(callbacks)})")
    exported = tf.saved_model.load(str(folder))
    serve = exported.signatures[tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY]
    original, classes = on_waveforms(scorer, reads_text=scorer.front_end.reads_text), scorer.task.classes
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
    if not (np.median(gaps) <= CLOSE and np.max(gaps) <= FARTHEST):
        raise ExportError(f"its answers are up to {np.max(gaps):.2g} from the Keras model's")
    return {"synthetic_recordings": len(gaps), "largest_difference": float(np.max(gaps))}


def _ops(folder: Path) -> list[str]:
    saved = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    return [op.name for op in saved.meta_graphs[0].meta_info_def.stripped_op_list.op]


def _probes(sample_rate: int) -> Iterator[tuple[np.ndarray, str]]:
    random = np.random.default_rng(0)
    vocabulary = " ".join([*demo.SUBJECTS, *demo.ACTIONS, *demo.OBJECTS, "um Café."]).split()
    for seconds, words in PROBES:
        voice = synthetic.synthetic_voice(random, random.uniform(100, 220), random.random(), seconds)
        yield resample(voice, synthetic.RATE, sample_rate), " ".join(random.choice(vocabulary, words))
