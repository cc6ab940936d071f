"""A Scorer as one TensorFlow graph and its weights, which runs with no layers to build and nothing to trace."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from rbafe.core.backend.loops import portable
from rbafe.core.backend.tracing import input_signature
from rbafe.core.model.scorer import Scorer
from rbafe.core.utils.disk_cache import Arrays, as_array

Score = Callable[[np.ndarray, str | None, int], dict[str, np.ndarray]]

GRAPH = "graph"
MOST_EMBEDDED = 2**14  # A larger weight is fed at each call, since a session makes many copies of its constants.


def freeze(scorer: Scorer) -> Arrays:
    """The graph takes `waveform` or else `compact`, the float16 form of a very long one. The other is left empty."""
    values = [(variable, tf.convert_to_tensor(variable)) for variable in scorer.variables]
    signature = input_signature(tf.float32, reads_text=scorer.front_end.reads_text, takes_task=True)
    signature["compact"] = tf.TensorSpec([None], tf.float16)

    def score(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        def features(name: str) -> Callable[[], dict[str, tf.Tensor]]:
            return lambda: scorer.front_end(inputs | {"waveform": inputs[name]})

        with keras.StatelessScope(values), portable():
            found = tf.cond(tf.size(inputs["compact"]) > 0, features("compact"), features("waveform"))
            return scorer.answer(found | {"task": inputs["task"]})

    traced = tf.function(score, autograph=False).get_concrete_function(signature)
    stored = tf.compat.v1.MetaGraphDef(graph_def=traced.graph.as_graph_def())
    captured = {inside.op.name: outside for outside, inside in traced.graph.captures}
    fed = {}
    for node in (node for node in stored.graph_def.node if node.name in captured):
        if (value := captured[node.name]).dtype == tf.float32 and value.shape.num_elements() > MOST_EMBEDDED:
            fed[f"{node.name}:0"] = value.numpy()
        else:
            node.op = "Const"
            for name in set(node.attr) - {"dtype"}:
                del node.attr[name]
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
    ends = stored.signature_def[tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY]
    for name, tensor in zip(sorted(signature), traced.inputs, strict=False):  # What was captured comes after these.
        ends.inputs[name].name = tensor.name
    for name, tensor in zip(sorted(traced.structured_outputs), traced.outputs, strict=True):
        ends.outputs[name].name = tensor.name
    return {GRAPH: as_array(stored.SerializeToString()), **fed}


def load_frozen(arrays: Arrays) -> Score:
    """A graph can read and write files, so `arrays` must come from `freeze`, never from someone else's folder."""
    stored = tf.compat.v1.MetaGraphDef.FromString(arrays.pop(GRAPH).tobytes())
    with tf.device("/CPU:0"):  # A view of TensorFlow's own memory is aligned, so feeding it copies nothing.
        weights = {name: np.asarray(memoryview(tf.constant(arrays.pop(name)))) for name in list(arrays)}
    ends = stored.signature_def[tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY]
    inputs, outputs = ({name: tensor.name for name, tensor in end.items()} for end in (ends.inputs, ends.outputs))
    # A session keeps the graph's functions apart from this process's own, which may have the same names.
    with tf.Graph().as_default() as graph:
        tf.graph_util.import_graph_def(stored.graph_def, name="")
    # A new session copies the process's options. The optimiser would take a second, and gain us nothing.
    was_off = tf.config.optimizer.get_experimental_options().get("disable_meta_optimizer", False)
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    session = tf.compat.v1.Session(graph=graph)
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": was_off})

    def score(waveform: np.ndarray, text: str | None, task: int) -> dict[str, np.ndarray]:
        given: dict[str, object] = {"waveform": [], "compact": [], "text": text, "task": [task]}
        given["compact" if waveform.dtype == np.float16 else "waveform"] = waveform
        answer = session.run(outputs, weights | {tensor: given[name] for name, tensor in inputs.items()})
        return {name: np.asarray(value) for name, value in answer.items()}

    return score
