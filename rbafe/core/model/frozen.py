"""A Scorer as one TensorFlow graph with its weights inside, which runs with no layers to build and nothing to trace."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.eager.context import context

from rbafe.core.model.scorer import Scorer, input_signature

Score = Callable[[np.ndarray, str | None], dict[str, np.ndarray]]


def freeze(scorer: Scorer, dtype: str) -> bytes:
    """For waveforms of this type."""
    values = [(variable, tf.convert_to_tensor(variable)) for variable in scorer.variables]
    signature = input_signature(dtype, reads_text=scorer.front_end.reads_text)

    def score(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        with keras.StatelessScope(values):
            return scorer.portable(inputs)

    traced = tf.function(score, autograph=False).get_concrete_function(signature)
    stored = tf.compat.v1.MetaGraphDef(graph_def=traced.graph.as_graph_def())
    captured = {inside.op.name: outside for outside, inside in traced.graph.captures}
    for node in stored.graph_def.node:
        if node.name in captured:
            node.op = "Const"
            for name in set(node.attr) - {"dtype"}:
                del node.attr[name]
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(captured[node.name]))
    ends = stored.signature_def[tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY]
    for name, tensor in zip(sorted(signature), traced.inputs, strict=False):  # What was captured comes after these.
        ends.inputs[name].name = tensor.name
    for name, tensor in zip(sorted(traced.structured_outputs), traced.outputs, strict=True):
        ends.outputs[name].name = tensor.name
    return stored.SerializeToString()


def thaw(frozen: bytes) -> Score:
    """A graph can read and write files, so `frozen` must come from `freeze`, never from someone else's folder."""
    stored = tf.compat.v1.MetaGraphDef.FromString(frozen)
    ends = stored.signature_def[tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY]
    inputs, outputs = ({name: tensor.name for name, tensor in end.items()} for end in (ends.inputs, ends.outputs))
    # A session keeps the graph's functions apart from this process's own, which may have the same names.
    with tf.Graph().as_default() as graph:
        tf.graph_util.import_graph_def(stored.graph_def, name="")
    config = context().config  # a copy of the caller's devices and threads, which no public function returns
    config.graph_options.rewrite_options.disable_meta_optimizer = True  # It takes a second, and gains us nothing.
    session = tf.compat.v1.Session(graph=graph, config=config)

    def score(waveform: np.ndarray, text: str | None) -> dict[str, np.ndarray]:
        given = {"waveform": waveform, "text": text}
        answer = session.run(outputs, {tensor: given[name] for name, tensor in inputs.items()})
        return {name: np.asarray(value) for name, value in answer.items()}

    return score
