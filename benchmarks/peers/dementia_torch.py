"""The dementia paper's best model on its own stack: PyTorch, transformers and POT.

It has two advantages over a literal reading of the paper: PyTorch's fused Adam, and one `ot.emd` per example for both
directions of transport, where `EMDTransport` would solve each on its own.
"""

import itertools
from functools import cache

import numpy as np
import ot
import torch
from torch import nn
from torch.nn import functional

TOKENS, KEY_WIDTH, UNITS = 512, 64, 128


def linear(inputs, outputs):
    return nn.Linear(inputs, outputs, bias=False)


def attend(logits, rows, mask=None):
    if mask is not None:
        logits = logits.masked_fill(~mask[:, None], -torch.inf)
    return logits.softmax(-1) @ rows


class ContextMix(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.own, self.shared = linear(width, KEY_WIDTH), linear(width, KEY_WIDTH)
        self.own_gate, self.shared_gate = linear(KEY_WIDTH, 1), linear(KEY_WIDTH, 1)

    def forward(self, rows, context):
        own, shared = self.own(rows), self.shared(context)
        gate = torch.sigmoid(self.own_gate(own) + self.shared_gate(shared))
        return (1 - gate) * own + gate * shared


class DeepContextAttention(nn.Module):
    def __init__(self, width, depth=3):
        super().__init__()
        self.histories = nn.ModuleList(linear((level + 1) * width, width) for level in range(depth))
        self.queries, self.keys = (nn.ModuleList(ContextMix(width) for _ in range(depth)) for _ in range(2))

    def forward(self, rows, mask):
        history = [rows]
        for project, query, key in zip(self.histories, self.queries, self.keys, strict=True):
            context = project(torch.cat(history, -1))
            rows = attend(query(rows, context) / KEY_WIDTH**0.5 @ key(rows, context).mT, rows, mask) * mask[..., None]
            history.append(rows)
        return rows


class GatedAttention(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.as_query, self.as_key = nn.Linear(width, KEY_WIDTH), nn.Linear(width, KEY_WIDTH)
        self.to_gates = nn.Linear(KEY_WIDTH, 2)

    def forward(self, rows):
        gates = self.to_gates(self.as_query(rows) * self.as_key(rows)).sigmoid()
        return attend(rows * gates[..., :1] / rows.shape[-1] ** 0.5 @ (rows * gates[..., 1:]).mT, rows)


class Reduction(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.score = nn.Sequential(nn.Linear(width, UNITS), nn.ReLU(), nn.Dropout(0.1), linear(UNITS, 1))
        self.projection = linear(width, UNITS)

    def forward(self, rows, mask=None):
        return self.projection(attend(self.score(rows).mT, rows, mask)[:, 0])


class Detector(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.reference = nn.Parameter((2 * torch.rand(TOKENS, width) - 1) / TOKENS**0.5)
        self.text_attention, self.image_attention = DeepContextAttention(width), GatedAttention(width)
        self.reduce_text, self.reduce_image = Reduction(2 * width), Reduction(2 * width)
        self.norm, self.to_logits = nn.LayerNorm(UNITS), nn.Linear(UNITS, 2)

    def forward(self, text, mask, image):
        text, image, tokens = text * mask[..., None], self.transport_kernel(image), text.shape[1]
        padded = functional.pad(text, (0, 0, 0, TOKENS - tokens))
        plan = exact_plan(padded, image)
        text_rows = torch.cat([self.text_attention(text, mask), plan[:, :tokens] @ image], -1)
        image_rows = torch.cat([self.image_attention(image), plan.mT @ padded], -1)
        return self.to_logits(self.norm(self.reduce_text(text_rows, mask) + self.reduce_image(image_rows)))

    def transport_kernel(self, rows):
        log_plan = functional.normalize(rows, dim=-1) @ functional.normalize(self.reference).T / 0.1
        for _ in range(10):
            log_plan = log_plan.float().log_softmax(2).log_softmax(1)
        return log_plan.exp().mT @ rows


@torch.no_grad()
def exact_plan(text, image):
    costs, masses = torch.cdist(text.float(), image.float()).square().double().cpu().numpy(), np.ones(TOKENS)
    plans = np.stack([ot.emd(masses, masses, cost, numItermax=10**7) for cost in costs], dtype="float32")
    return torch.from_numpy(plans).to(text.device)


class Network(nn.Module):
    def __init__(self, bert, deit):
        super().__init__()
        self.bert, self.deit, self.detector = bert, deit, Detector(bert.config.hidden_size)

    def forward(self, text, mask, image):
        words, patches = self.bert(text, attention_mask=mask), self.deit(image.float().permute(0, 3, 1, 2))
        return self.detector(words.last_hidden_state, mask, patches.last_hidden_state)


class Trainer:
    """A batch is a dict of arrays: `text` and `mask`, padded to any length up to TOKENS, `image` and `labels`."""

    def __init__(self, bert, deit, device="cpu"):
        self.network, self.device = Network(bert, deit).to(device), device
        self.optimizer = torch.optim.Adam(self.network.parameters(), 2e-5, fused=True)
        self.scaler = torch.amp.GradScaler(device, enabled=device != "cpu")

    def step(self, batch, precision=torch.float32):
        self.network.train()
        self.optimizer.zero_grad()
        loss = self.loss(batch, precision)
        if precision == torch.float16:
            self.scaler.scale(loss).backward()
            self.scaler.step(self.optimizer)
            self.scaler.update()
        else:
            loss.backward()
            self.optimizer.step()
        return loss.detach()

    @torch.no_grad()
    def validate(self, batch, precision=torch.float32):
        self.network.eval()
        return self.loss(batch, precision)

    def loss(self, batch, precision):
        inputs = {name: torch.as_tensor(array, device=self.device) for name, array in batch.items()}
        labels = inputs.pop("labels")
        with torch.autocast(self.device, precision, enabled=precision != torch.float32):
            return functional.cross_entropy(self.network(**inputs), labels, label_smoothing=0.001)


@cache
def _pretrained(bert, deit):
    from transformers import AutoModel

    return Trainer(*(AutoModel.from_pretrained(name, add_pooling_layer=False) for name in (bert, deit)))


def training(encoders, train_paths, validation_paths, count, precision):
    """Takes the next `count` steps, then validates. Text is padded to each batch's longest."""
    trainer, dtype = _pretrained(*encoders), getattr(torch, precision)

    def read(path):
        batch = dict(np.load(path))
        length = batch["mask"].sum(axis=1).max()
        return batch | {name: batch[name][:, :length] for name in ("text", "mask")}

    train, validation = itertools.cycle(map(read, train_paths)), list(map(read, validation_paths))

    def work():
        for batch in itertools.islice(train, count):
            trainer.step(batch, dtype).item()
        for batch in validation:
            trainer.validate(batch, dtype).item()

    return work
