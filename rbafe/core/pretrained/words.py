"""A frozen text encoder's part of a front end."""

from typing import TYPE_CHECKING

from keras import ops

from rbafe.core.backend.loops import Tensor, stack_batches
from rbafe.core.model.linear_probe import FeatureGroup
from rbafe.core.pretrained.bert import TextEncoder
from rbafe.core.utils.files import last_part

if TYPE_CHECKING:  # The tokenizers need TensorFlow, and the networks run on any backend.
    from rbafe.core.pretrained.tokenizers import Tokenizer

VERSION = 1
LAYERS, COUNTS = "text_layers", "text_counts"
BUCKETS = 8191  # among which tokens, and apart from them pairs of tokens, are hashed; a prime


def encode(tokenizer: "Tokenizer", encoder: TextEncoder, text: Tensor) -> dict[str, Tensor]:
    """`text`, the last states in float16, and their `mask`, both (windows, tokens, ...), and what `sources` reads."""
    tokens = tokenizer(text)
    ids, mask = tokenizer.windows(tokens)

    def window(number: Tensor, _count: Tensor) -> list[Tensor]:
        size = ops.sum(ops.cast(mask[number], "int32"))
        states = encoder.states(ids[number, None, :size], mask[number, None, :size])
        padded = ops.pad(states[-1][0], [[0, tokenizer.length - size], [0, 0]])
        return [ops.reshape(padded, (tokenizer.length, encoder.width)), ops.sum(ops.concatenate(states, 2), axis=1)]

    rows, sums = stack_batches(window, ops.shape(ids)[0], limit=1, dtypes=["float16", "float32"])
    means = ops.sum(sums, axis=0) / ops.sum(ops.cast(mask, "float32"))
    return {"text": rows, "mask": mask, LAYERS: means, COUNTS: _counts(tokens)}


def sources(name: str, encoder: TextEncoder) -> list[FeatureGroup]:
    """The mean token at each depth, and the words themselves."""
    layers = [
        FeatureGroup(f"{last_part(name)}, layer {depth}", LAYERS, depth * encoder.width, (depth + 1) * encoder.width)
        for depth in range(encoder.depth + 1)
    ]
    return [*layers, FeatureGroup("word counts", COUNTS, 0, 2 * BUCKETS, counts=True)]


def _counts(tokens: Tensor) -> Tensor:
    """(1, 2 * BUCKETS): sublinear counts with a length of 1."""
    single = tokens % BUCKETS
    pairs = BUCKETS + (single[:-1] * 5077 + single[1:]) % BUCKETS
    buckets = ops.concatenate([single, pairs])
    counts = ops.segment_sum(ops.ones_like(buckets, "float32"), buckets, 2 * BUCKETS)
    weights = ops.minimum(counts, 1.0) + ops.log(ops.maximum(counts, 1.0))
    return ops.divide_no_nan(weights, ops.norm(weights))[None]
