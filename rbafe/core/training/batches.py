"""Batches of random crops, read from the cache as they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from rbafe.core.model.examples import Examples
from rbafe.core.model.network import Network

Windows = dict[str, np.ndarray]


@dataclass(frozen=True)
class Batches:
    """An epoch has the same number of crops from every recording, so long ones do not dominate."""

    network: Network
    examples: Examples
    seed: int
    min_steps: int = 1

    @property
    def steps(self) -> int:
        settings = self.network.settings
        return max(-(-len(self.examples.entries) * settings.crops // settings.batch_size), self.min_steps)

    def labels(self) -> np.ndarray:
        """What the network should give for each recording."""
        network, targets = self.network, self.examples.targets
        if network.task.classes:
            return np.eye(network.task.outputs, dtype="float32")[targets.astype(int)]
        return ((targets - network.centre.numpy()) / network.spread.numpy()).astype("float32")[:, None]

    def weights(self) -> np.ndarray:
        balanced = self.network.task.classes and self.network.settings.balance_classes
        return compute_sample_weight("balanced" if balanced else None, self.examples.targets).astype("float32")

    def epoch(self, number: int) -> Iterator[tuple[Windows, np.ndarray]]:
        """Windows with their recordings' positions. The last batches are filled up, so that all have one shape."""
        settings, entries = self.network.settings, self.examples.entries
        random = np.random.default_rng([self.seed, number])
        order = random.permutation(np.repeat(np.arange(len(entries)), settings.crops))
        for positions in np.resize(order, (self.steps, settings.batch_size)):
            crops = [self.network.crop(entries[position], random) for position in positions]
            yield {name: np.stack([crop[name] for crop in crops]) for name in crops[0]}, positions

    def dataset(self, epochs: range) -> Any:
        """A `tf.data.Dataset` of windows, labels and weights."""
        import tensorflow as tf

        labels, weights = self.labels(), self.weights()

        def batches() -> Iterator[tuple[Windows, np.ndarray, np.ndarray]]:
            for number in epochs:
                for windows, positions in self.epoch(number):
                    # Keras builds a model on the mean of several devices' batches, and a boolean mask has none.
                    masks = {name: each.astype("int32") for name, each in windows.items() if each.dtype == bool}
                    yield windows | masks, labels[positions], weights[positions]

        signature = tf.nest.map_structure(lambda array: tf.TensorSpec(array.shape, array.dtype), next(batches()))
        # Nothing here needs the tuner, and `fit` often ends by waiting out its sleep, which doubles up to a minute.
        options = tf.data.Options()
        options.autotune.enabled = False
        return tf.data.Dataset.from_generator(batches, output_signature=signature).prefetch(2).with_options(options)
