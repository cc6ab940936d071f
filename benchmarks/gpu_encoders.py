"""The frozen encoders on a GPU, through Keras's JAX backend, beside transformers. Both are base-size and in float32.

It needs JAX, PyTorch and transformers in one environment, and no TensorFlow. Weights and inputs are random.
"""

import os
import tempfile
import time

import numpy as np
from tabulate import tabulate

SECONDS, TEXTS, TOKENS, CALLS = 10, 8, 256, 20
SPEECH, TEXT = ("Wav2Vec2", "Hubert", "WavLM"), ("Roberta", "MPNet")


def milliseconds(call):
    call()
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    return 1000 * (time.perf_counter() - start) / CALLS


def measure(kind, folder):
    import jax
    import torch
    import transformers

    from rbafe.core.pretrained.bert import load_text_encoder
    from rbafe.core.pretrained.speech import load_speech_encoder

    torch.manual_seed(0)
    peer, random = (
        getattr(transformers, f"{kind}Model")(getattr(transformers, f"{kind}Config")()),
        np.random.default_rng(0),
    )
    peer.save_pretrained(folder)
    if kind in SPEECH:
        inputs, encoder = random.normal(size=(1, SECONDS * 16000)).astype("float32"), load_speech_encoder(folder)
        inputs = (inputs - inputs.mean()) / inputs.std()
        compiled = jax.jit(lambda samples: encoder(samples[0])[-1][None])
    else:
        inputs, encoder = random.integers(5, 30000, (TEXTS, TOKENS), "int32"), load_text_encoder(folder)
        compiled = jax.jit(lambda ids: encoder(ids, ids > 0))
    device = "cuda" if jax.default_backend() == "gpu" else "cpu"
    peer, given = peer.eval().to(device), torch.as_tensor(inputs, device=device)

    def ours():
        return np.asarray(compiled(inputs))

    @torch.no_grad()
    def theirs():
        return peer(given).last_hidden_state.cpu().numpy()

    own, other = milliseconds(ours), milliseconds(theirs)
    return kind, f"{np.abs(ours() - theirs()).max():.1e}", f"{own:.1f}", f"{other:.1f}", f"{other / own:.2f}"


def main():
    os.environ |= {"KERAS_BACKEND": "jax", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    import jax
    import keras
    import torch

    keras.config.disable_flash_attention()
    jax.config.update("jax_default_matmul_precision", "highest")  # no TensorFloat-32, as in the commands
    torch.backends.cudnn.allow_tf32 = False
    lines = []
    for kind in (*SPEECH, *TEXT):
        with tempfile.TemporaryDirectory() as folder:
            lines.append(measure(kind, folder))
    print(f"{jax.devices()[0].device_kind}; JAX {jax.__version__}, PyTorch {torch.__version__}.\n")
    headers = "Encoder", "Largest gap", "Ours, ms", "transformers, ms", "Ours over theirs"
    print(tabulate(lines, headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
