"""The ARSLIF Bi-LSTM's forward and backward pass, beside other spiking LSTMs and PyTorch's fused ordinary one."""

import numpy as np
from scipy.stats import gmean

from benchmarks.bench import line

UNITS = 128  # and as many inputs: given any other number, snnTorch's SLSTM forgets its state at every step
SHAPES = (64, 48), (96, 64), (8, 256), (1, 600)
PEERS = {
    "SpikingJelly SpikingLSTM": ("lstm:spikingjelly", "2"),
    "snnTorch SLSTM": ("lstm:slstm", "1"),
    "PyTorch's fused LSTM": ("lstm:fused", "0.8"),
}


def ours(batch, steps, units):
    import tensorflow as tf

    from rbafe.layers import ARSLIFBiLSTM

    layer, sequences = ARSLIFBiLSTM(units, threshold=0.2), tf.random.normal((batch, steps, units))
    layer.build(sequences.shape)

    @tf.function
    def both_passes(sequences):
        with tf.GradientTape() as tape:
            tape.watch(sequences)
            total = tf.reduce_sum(layer(sequences, training=True))
        return tape.gradient(total, [sequences, *layer.trainable_weights])

    return lambda: [gradient.numpy() for gradient in both_passes(sequences)]


def measure(bench):
    own, rivals = [], []
    for shape in SHAPES:
        peers = [bench.peer(name, *shape, UNITS) for name, _ in PEERS.values()]
        ours_took, *peers_took = bench.race(bench.ours(ours, *shape, UNITS), *peers, rounds=7, warm_up=2)
        for (peer, (_, target)), seconds in zip(PEERS.items(), peers_took, strict=True):
            yield line(f"Bi-LSTM, {shape[0]} x {shape[1]}", peer, ours_took, seconds, target)
        own.append(ours_took)
        rivals.append(min(peers_took[:2], key=np.median))
    yield line("Bi-LSTM, geometric mean", "the faster spiking one at each size", gmean(own), gmean(rivals), "2")
