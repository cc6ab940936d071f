"""RBA-FE at the size of configs/paper.yaml, as one would write it in plain PyTorch."""

import torch
from torch import nn
from torch.nn import functional

BATCH, WINDOW, SEGMENT, BINS, CHANNELS = 96, 128, 32, 64, 6
FILTERS, HEADS, UNITS = 64, 8, 128
THRESHOLD, TARGET_RATE, TAU_MEM, TAU_ADAPT, ALPHA, BETA = 0.6, 0.6, 10, 1000, 0.6, 0.4


def convolution(inputs, size, dilation=1):
    return nn.Sequential(
        nn.Conv2d(inputs, FILTERS, size, padding=dilation * (size // 2), dilation=dilation, bias=False),
        nn.BatchNorm2d(FILTERS, eps=1e-3),
    )


class TCNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = convolution(CHANNELS, 7)
        self.blocks = nn.ModuleList(
            nn.Sequential(convolution(FILTERS, 3, rate), nn.ReLU(inplace=True), convolution(FILTERS, 3, rate))
            for rate in (1, 2, 4)
        )

    def forward(self, frames):
        # The channels stay last in memory, which is PyTorch's faster layout.
        segments = frames.reshape(-1, SEGMENT, BINS, CHANNELS).permute(0, 3, 1, 2)
        maps = functional.avg_pool2d(self.stem(segments).relu_(), 2)
        for block in self.blocks:
            maps = (maps + block(maps)).relu_()
        return maps.amax(dim=3).transpose(1, 2).reshape(len(frames), -1, FILTERS)


class SpikingLSTM(nn.Module):
    """One direction. The four blocks are the input, forget and output gates, then the candidate."""

    def __init__(self):
        super().__init__()
        self.projection, self.recurrent = nn.Linear(FILTERS, 4 * UNITS), nn.Linear(UNITS, 4 * UNITS, bias=False)
        self.register_buffer("thresholds", torch.full((3, UNITS), THRESHOLD))

    def forward(self, sequences):
        hidden = cell = torch.zeros(len(sequences), UNITS, device=sequences.device)
        potential, threshold, outputs = 0.0, self.thresholds.expand(len(sequences), 3, UNITS), []
        for projected in self.projection(sequences).unbind(1):
            currents, candidate = (projected + self.recurrent(hidden)).float().view(-1, 4, UNITS).split([3, 1], dim=1)
            potential = potential + (currents - potential) / TAU_MEM
            smooth = torch.sigmoid(4 * (potential - threshold))
            fired = (potential >= threshold).float()
            input_gate, forget_gate, output_gate = (fired + (smooth - smooth.detach())).unbind(1)
            potential = potential * (1 - fired)
            rate, adaptive_rate = fired.mean(2, keepdim=True), torch.where(currents.abs() >= threshold, 0.99, 0.01)
            threshold = threshold + (ALPHA * (rate - TARGET_RATE) + BETA * (rate - adaptive_rate)) / TAU_ADAPT
            cell = forget_gate * cell + input_gate * candidate.squeeze(1).tanh()
            hidden = output_gate * cell.tanh()
            outputs.append(hidden)
        if self.training:
            self.thresholds = threshold.mean(0)
        return torch.stack(outputs, dim=1)


class RBAFE(nn.Module):
    """Standardised features, (batch, WINDOW, BINS, CHANNELS), to logits."""

    def __init__(self, outputs=2):
        super().__init__()
        self.tcnn = TCNN()
        self.attention = nn.MultiheadAttention(FILTERS, HEADS, dropout=0.75, batch_first=True)
        self.lstm_dropout = nn.Dropout(0.5)
        self.onward, self.backward = SpikingLSTM(), SpikingLSTM()
        self.head = nn.Linear(UNITS, outputs)

    def forward(self, frames):
        steps = self.tcnn(frames)
        steps = self.attention(steps, steps, steps, need_weights=False)[0]
        steps = self.onward(steps) + self.backward(steps.flip(1)).flip(1)
        return self.head(self.lstm_dropout(steps).mean(1))


def trainer(device="cpu", precision=torch.float32):
    """A fresh network, and `step(frames, labels)`, which takes one Adam step and returns the loss as a tensor."""
    network = RBAFE().to(device)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    scaler = torch.amp.GradScaler(device, enabled=precision == torch.float16)

    def step(frames, labels):
        optimizer.zero_grad()
        with torch.autocast(device, precision, enabled=precision != torch.float32):
            loss = functional.cross_entropy(network(frames.to(device)), labels.to(device))
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        return loss.detach()

    return network, step
