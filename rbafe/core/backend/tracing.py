"""Layers as functions of NumPy arrays, traced once for recordings of every length."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from rbafe.core.audio.reading import ALIGNMENT
from rbafe.core.backend.loops import Tensor
from rbafe.core.data.columns import NO_TASK
from rbafe.core.runs.feature_cache import Features
from rbafe.core.utils.disk_cache import CacheEntry
from rbafe.core.utils.progress import map_in_threads


def input_signature(dtype: tf.DType | str, *, reads_text: bool, takes_task: bool = False) -> dict[str, tf.TensorSpec]:
    text = {"text": tf.TensorSpec([], tf.string, "text")} if reads_text else {}
    task = {"task": tf.TensorSpec([1], tf.int32, "task")} if takes_task else {}
    return {"waveform": tf.TensorSpec([None], dtype, "waveform"), **text, **task}


def trace_on_waveforms(layer: Any, *, reads_text: bool, takes_task: bool = False) -> Callable[..., Features]:
    """A front end or a Scorer as a function of one recording, traced once for every length."""

    def graph(dtype: tf.DType) -> Any:
        signature = input_signature(dtype, reads_text=reads_text, takes_task=takes_task)
        return tf.function(lambda inputs: layer(inputs), input_signature=[signature], autograph=False)

    graphs = {dtype: graph(dtype) for dtype in (tf.float32, tf.float16)}  # Each is traced on first use.

    def run(waveform: np.ndarray, text: str | None = None, task: int = NO_TASK) -> Features:
        inputs = {"waveform": _shared_with_tensorflow(waveform), **({"text": text} if reads_text else {})}
        inputs |= {"task": np.array([task], "int32")} if takes_task else {}
        return {name: np.asarray(value) for name, value in graphs[inputs["waveform"].dtype](inputs).items()}

    return run


def trace_on_text(function: Callable[[Tensor], dict[str, Tensor]]) -> Callable[[str], Features]:
    graph = tf.function(function, input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
    return lambda text: {name: np.asarray(value) for name, value in graph(text).items()}


def trace_on_features(answer: Callable[[dict[str, Tensor]], dict[str, Tensor]]) -> Callable[[Features], Features]:
    """`Scorer.answer` for one recording's features, traced once for each set of names and for every length."""
    graphs: dict[frozenset[str], Any] = {}
    tracing = threading.Lock()

    def run(features: Features) -> Features:
        with tracing:
            if (names := frozenset(features)) not in graphs:
                shapes = {name: tf.TensorSpec([None, *each.shape[1:]], each.dtype) for name, each in features.items()}
                # Concrete, since a tf.function that refuses its input keeps its lock, and other threads would hang.
                graphs[names] = tf.function(answer, autograph=False).get_concrete_function(shapes)
        outputs = graphs[names]({name: tf.convert_to_tensor(each) for name, each in features.items()})
        return {name: np.asarray(value) for name, value in outputs.items()}

    return run


def predict_entries(answer: Callable[[Features], Features], entries: Sequence[CacheEntry]) -> Features:
    """Several recordings' answers, as one array for each output."""
    answers = map_in_threads(lambda entry: answer(entry.read()), entries, description="Scoring")
    return {name: np.stack([each[name] for each in answers]) for name in (answers[0] if answers else ())}


def _shared_with_tensorflow(waveform: np.ndarray) -> Tensor:
    """Decoded audio is aligned so that it need not be copied: an hour of it takes 300 MB."""
    flags = waveform.flags
    if (
        waveform.dtype in (np.float32, np.float16)
        and flags.c_contiguous
        and flags.writeable
        and waveform.ctypes.data % ALIGNMENT == 0
    ):
        return tf.experimental.dlpack.from_dlpack(waveform.__dlpack__())
    return tf.constant(waveform, tf.float32)
