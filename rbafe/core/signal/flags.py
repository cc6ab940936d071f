"""Operations on one value per step of time. A flag is 1.0 or 0.0."""

from keras import ops

from rbafe.core.backend.loops import Tensor


def flag(condition: Tensor) -> Tensor:
    return ops.cast(condition, "float32")


def dilate(values: Tensor, steps: float) -> Tensor:
    """The largest value within this many steps on either side."""
    return ops.max_pool(values[None, :, None], 2 * round(steps) + 1, strides=1, padding="same")[0, :, 0]


def smooth(values: Tensor, steps: int) -> Tensor:
    """The mean within this many steps on either side."""
    return ops.average_pool(values[None, :, None], 2 * steps + 1, strides=1, padding="same")[0, :, 0]


def close_gaps(flags: Tensor, steps: float) -> Tensor:
    """Gaps of up to this many steps are filled."""
    return 1 - dilate(1 - dilate(flags, steps / 2), steps / 2)


def sum_over_runs(values: Tensor, flags: Tensor) -> Tensor:
    """At each flagged step, the sum of the values over its unbroken run."""
    runs = ops.cumsum(ops.cast(flags > ops.pad(flags[:-1], [[1, 0]]), "int32"))
    return flags * ops.take(ops.segment_sum(values * flags, runs, runs[-1] + 1), runs)


def weighted_quantile(values: Tensor, weights: Tensor, share: float) -> Tensor:
    order = ops.argsort(values)
    below = ops.cumsum(ops.take(weights, order))
    return ops.take(values, order[ops.argmax(flag(below >= share * below[-1]))])
