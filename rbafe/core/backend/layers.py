"""The base of layers that are saved by their arguments."""

import inspect
from typing import Any

import keras


class ConfigurableLayer(keras.layers.Layer):
    """It keeps each named argument as an attribute. Defaults are saved too, in case they change."""

    def get_config(self) -> dict[str, Any]:
        own = (kind for kind in type(self).__mro__ if issubclass(kind, ConfigurableLayer) and "__init__" in vars(kind))
        names = {name for kind in own for name in inspect.signature(vars(kind)["__init__"]).parameters} - {
            "self",
            "kwargs",
        }
        return super().get_config() | {name: getattr(self, name) for name in sorted(names)}
