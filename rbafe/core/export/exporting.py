"""From a trained run to a checked export: the Scorer's graph between checks on the waveform and the classes' names."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from rbafe.core.audio.reading import SILENT_SWING
from rbafe.core.backend.startup import preserve_global_state
from rbafe.core.backend.tracing import input_signature
from rbafe.core.config.limits import MAX_HOURS, MIN_SECONDS
from rbafe.core.data.columns import NO_TASK
from rbafe.core.export.card import model_card
from rbafe.core.export.description import describe
from rbafe.core.export.destination import CARD, DESCRIPTION, atomic_folder, check_destination
from rbafe.core.export.self_check import self_check
from rbafe.core.model.scorer import Scorer, load_scorer
from rbafe.core.runs.saved import SavedRun

USUAL_OUTPUTS = "prediction", "probabilities"
LARGEST_SAMPLE = 1e12  # Squares of larger ones overflow when they are summed.


@preserve_global_state()
def export(saved: SavedRun, out: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Write the SavedModel, rbafe.json and the model card to the folder `out`, and return it.

    Nothing appears there unless the SavedModel answers as the Keras model does. `overwrite` replaces an earlier export.
    """
    folder, description = check_destination(out, overwrite=overwrite), describe(saved)
    scorer = load_scorer(saved)
    with atomic_folder(folder) as partial:
        try:
            write_saved_model(scorer, partial, inputs=description["inputs"])
        except (tf.errors.ResourceExhaustedError, tf.errors.PermissionDeniedError) as error:
            raise OSError(None, error.message, str(folder)) from error  # TensorFlow's names for a disk's faults
        description["self_check"] = self_check(scorer, partial)
        description["versions"]["tensorflow"] = tf.__version__
        (partial / DESCRIPTION).write_text(json.dumps(description, indent=1, allow_nan=False), "utf-8")
        (partial / CARD).write_text(model_card(description), "utf-8")
    return folder


def write_saved_model(scorer: Scorer, folder: Path, *, inputs: Sequence[str]) -> None:
    # A plain module, since a tracked Keras model would bring along its settings, and any paths in them.
    module = tf.Module()
    module.weights = [variable.value for variable in scorer.variables]
    if scorer.task.classes:
        module.classes = tf.Variable(list(scorer.task.classes), trainable=False, name="classes")

    takes_task = ["task"] * bool(scorer.speech_tasks)
    specs = input_signature(tf.float32, reads_text=True) | {"task": tf.TensorSpec([], tf.string, "task")}

    @tf.function(autograph=False)
    def detailed(**given: tf.Tensor) -> dict[str, tf.Tensor]:
        if "waveform" in given:
            given["waveform"] = _checked(given["waveform"], scorer.settings.sample_rate)
        if takes_task:
            matches = tf.equal(scorer.speech_tasks, tf.strings.lower(given["task"], "utf-8"))
            given["task"] = tf.where(tf.reduce_any(matches), tf.argmax(matches, output_type=tf.int32), NO_TASK)[None]
        answer = scorer.portable(given)
        outputs = {name: answer[name] for name in (*USUAL_OUTPUTS, "low", "high", "weight") if name in answer}
        if scorer.task.classes:
            outputs["prediction"] = tf.gather(module.classes, answer["prediction"])
        return outputs | {name: tf.gather(scorer.speech_tasks, answer[name]) for name in takes_task}

    @tf.function(autograph=False)
    def serve(**given: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = detailed(**given | {name: tf.constant("") for name in takes_task})
        return {name: outputs[name] for name in USUAL_OUTPUTS if name in outputs}

    traced = {
        key: function.get_concrete_function(**{name: specs[name] for name in names})
        for key, function, names in (
            ("detailed", detailed, [*inputs, *takes_task]),
            (tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY, serve, inputs),
        )
    }
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signatures=traced, options=options)


def _checked(waveform: tf.Tensor, sample_rate: int) -> tf.Tensor:
    """The waveform, or else InvalidArgumentError for the first of the faults that `predict` refuses too."""
    waveform = tf.ensure_shape(waveform, [None])  # A loaded signature does not check its inputs' shapes.
    samples, extremes = tf.size(waveform), tf.stack([tf.reduce_min(waveform), tf.reduce_max(waveform)])
    needs = {
        "the recording is empty": samples > 0,
        "the recording has non-finite samples (NaN or infinity)": tf.reduce_all(tf.math.is_finite(waveform)),
        f"the recording is too short: at least {MIN_SECONDS:g} s at {sample_rate} Hz is needed": (
            samples >= math.ceil(MIN_SECONDS * sample_rate)
        ),
        f"the recording is too long: the limit is {MAX_HOURS} hours": samples <= MAX_HOURS * 3600 * sample_rate,
        "the samples are too large; scale them to between -1 and 1": tf.reduce_max(tf.abs(extremes)) < LARGEST_SAMPLE,
        "the recording is silent": extremes[1] - extremes[0] >= SILENT_SWING,
    }
    met = tf.stack(list(needs.values()))
    reason = tf.gather(list(needs), tf.argmin(tf.cast(met, tf.int32)))
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(met), [reason])]):
        return tf.identity(waveform)
