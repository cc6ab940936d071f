"""What the runner needs to know of a model before TensorFlow is imported."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

from rbafe.core.recording import Recording
from rbafe.core.settings import Settings


class Words(NamedTuple):
    text: str
    source: str  # what wrote them down, such as "CHAT" or "Whisper"


@dataclass(frozen=True)
class Family:
    name: str  # of the package, and of its section in a config
    settings: type[Settings]
    module: str  # supplies build_front_end(settings) and build_network(settings, task, front_end)
    describe: Callable[[Any], str]  # the network under these settings, for a report's methods
    input_settings: tuple[str, ...] = ("participant", "participant_only")  # those that may change after training
    check: Callable[[Any], None] = lambda settings: None  # raises InputError for what cannot be trained
    needs_words: Callable[[Any], bool] = lambda settings: False
    read_words: Callable[[Recording, Any], Words | None] = lambda recording, settings: None

    def model(self) -> ModuleType:
        return importlib.import_module(self.module)

    def explainer(self) -> ModuleType:
        """It supplies `Explainer`, a subclass of `core.explain.explainer.Explainer`."""
        return importlib.import_module(f"{self.name}.explain")
