"""Bidirectional LSTMs in PyTorch: a forward and a backward pass, with gradients for the inputs and the weights."""

import snntorch
import torch
from spikingjelly.activation_based.rnn import SpikingLSTM


def spikingjelly(batch, steps, units):
    layer = SpikingLSTM(units, units, 1, bidirectional=True)
    return _both_passes(lambda sequences: layer(sequences)[0], layer, (steps, batch, units))


def slstm(batch, steps, units):
    cells = torch.nn.ModuleList(snntorch.SLSTM(units, units) for _ in range(2))

    def one_way(cell, inputs):
        state, outputs = cell.reset_mem(), []
        for each in inputs:
            spikes, *state = cell(each, *state)
            outputs.append(spikes)
        return outputs

    def both_ways(sequences):
        inputs = sequences.unbind()
        return torch.stack(one_way(cells[0], inputs)) + torch.stack(one_way(cells[1], inputs[::-1])[::-1])

    return _both_passes(both_ways, cells, (steps, batch, units))


def fused(batch, steps, units):
    layer = torch.nn.LSTM(units, units, bidirectional=True)
    return _both_passes(lambda sequences: layer(sequences)[0], layer, (steps, batch, units))


def _both_passes(forward, module, shape):
    sequences = torch.randn(shape, requires_grad=True)
    return lambda: torch.autograd.grad(forward(sequences).sum(), [sequences, *module.parameters()])
