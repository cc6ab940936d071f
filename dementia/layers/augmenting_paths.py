"""The assignment problem, solved exactly by shortest augmenting paths in TensorFlow's own ops.

Rows are seated one at a time. Each column has a price, such that every seated row holds a column where its cost plus
the price is least, and free columns cost nothing. That makes the seating optimal after every row.
"""

import math

import tensorflow as tf

FREE = -1
SCANNED_AT_ONCE = 16  # Dijkstra's one column at a time would spend its time starting ops.


def assign(costs: tf.Tensor) -> tf.Tensor:
    """As `cheapest_assignment`."""
    with tf.device("/CPU:0"):  # A GPU would wait for the host at every small step.
        costs = tf.cast(tf.where(tf.math.is_finite(costs), costs, 0.0), tf.float64)
        return tf.map_fn(_assign_one, costs, fn_output_signature=tf.int32)


def _assign_one(cost: tf.Tensor) -> tf.Tensor:
    matters = tf.reduce_any(cost != 0, axis=1)
    rows = tf.cast(tf.where(matters)[:, 0], tf.int32)

    def seat(number: tf.Tensor, owners: tf.Tensor, prices: tf.Tensor) -> tuple[tf.Tensor, ...]:
        row = tf.gather(rows, number)
        detours, previous, end = _shortest_path(cost, row, owners, prices)
        return number + 1, _shifted(owners, previous, end, row), prices + tf.nn.relu(tf.gather(detours, end) - detours)

    nobody = tf.fill(tf.shape(matters), FREE)
    _, owners, _ = tf.while_loop(
        lambda number, *_: number < tf.size(rows), seat, (0, nobody, tf.zeros_like(nobody, tf.float64))
    )
    owners = tf.tensor_scatter_nd_update(owners, tf.where(owners == FREE), tf.cast(tf.where(~matters)[:, 0], tf.int32))
    return tf.math.invert_permutation(owners)


def _shortest_path(cost: tf.Tensor, row: tf.Tensor, owners: tf.Tensor, prices: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Each column's distance from `row`, the column before it on the way (or FREE), and the nearest free column.

    Distances beyond that column's are only upper bounds.
    """
    never = tf.constant(math.inf, tf.float64)
    unless_free = tf.where(owners == FREE, tf.zeros_like(never), never)
    at_once = tf.minimum(SCANNED_AT_ONCE, tf.size(owners))

    def waiting(distances: tf.Tensor, scanned_at: tf.Tensor) -> tf.Tensor:
        """Columns nearer than every free one, and nearer than when they were last scanned."""
        return distances < tf.minimum(scanned_at, tf.reduce_min(distances + unless_free))

    def scan(distances: tf.Tensor, previous: tf.Tensor, scanned_at: tf.Tensor, due: tf.Tensor) -> tuple[tf.Tensor, ...]:
        count = tf.minimum(at_once, tf.reduce_sum(tf.cast(due, tf.int32)))
        nearness, columns = tf.math.top_k(tf.where(due, -distances, -never), count)
        offers = tf.gather(cost, tf.gather(owners, columns)) + prices
        # Rounding must not make a step negative, or a path could go round in circles.
        through = tf.nn.relu(offers - tf.gather(offers, columns[:, None], batch_dims=1)) - nearness[:, None]
        shortest = tf.reduce_min(through, axis=0)
        previous = tf.where(shortest < distances, tf.gather(columns, tf.argmin(through, axis=0)), previous)
        distances = tf.minimum(distances, shortest)
        scanned_at = tf.tensor_scatter_nd_update(scanned_at, columns[:, None], -nearness)
        return distances, previous, scanned_at, waiting(distances, scanned_at)

    direct, unscanned = tf.gather(cost, row) + prices, tf.fill(tf.shape(prices), never)
    start = direct, tf.fill(tf.shape(owners), FREE), unscanned, waiting(direct, unscanned)
    distances, previous, _, _ = tf.while_loop(lambda *state: tf.reduce_any(state[-1]), scan, start)
    return distances, previous, tf.argmin(distances + unless_free, output_type=tf.int32)


def _shifted(owners: tf.Tensor, previous: tf.Tensor, end: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
    """The owners once each row on the path to `end` has moved on by one column, and `row` has taken the first."""
    comers = tf.where(previous == FREE, row, tf.gather(owners, tf.maximum(previous, 0)))
    columns = tf.range(tf.size(owners))
    return tf.while_loop(
        lambda column, _: column != FREE,
        lambda column, owners: (tf.gather(previous, column), tf.where(columns == column, comers, owners)),
        (end, owners),
    )[1]
