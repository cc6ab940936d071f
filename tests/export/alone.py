"""python alone.py EXPORT WAVEFORMS.npz < texts.json: score with TensorFlow alone, and print the answers as JSON."""

import json
import sys
from pathlib import Path

import numpy as np

HIDDEN = "rbafe", "dementia", "keras", "keras_hub", "tensorflow_text", "scipy", "sklearn", "ot", "librosa"

if __name__ == "__main__":
    sys.modules.update(dict.fromkeys(HIDDEN))  # Importing any of them now raises ImportError.
    import tensorflow as tf

    export, waveforms = Path(sys.argv[1]), np.load(sys.argv[2]).values()
    model, inputs = tf.saved_model.load(export), json.loads((export / "rbafe.json").read_text())["inputs"]
    answers = []
    for waveform, text in zip(waveforms, json.load(sys.stdin), strict=True):
        given = {"waveform": waveform, "text": text}
        answer = model.signatures["serving_default"](**{name: tf.constant(given[name]) for name in inputs})
        answers.append({name: np.asarray(value).tolist() for name, value in answer.items()})
    print(json.dumps(answers, default=bytes.decode))
