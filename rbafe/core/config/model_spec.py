"""What the core needs to know of a model before TensorFlow is imported."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

from rbafe.core.config.settings import Settings


@dataclass(frozen=True)
class ModelSpec:
    name: str  # of the package, and of its section in a config
    settings: type[Settings]
    describe: Callable[[Any], str]  # the network under these settings, for a report's methods
    studies: str  # a module with a function for each study
    always_takes_text: bool = False  # Its exports do, even those that ignore the words.

    def module(self, name: Literal["model", "explain", "search_space"]) -> ModuleType:
        """docs/architecture.md says what each supplies."""
        return importlib.import_module(f"{self.name}.{name}")


def load_spec(package: str) -> ModelSpec:
    return importlib.import_module(f"{package}.settings").SPEC
