"""What the runner needs to know of a model before TensorFlow is imported."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

from rbafe.core.recording import Recording
from rbafe.core.settings import Settings

if TYPE_CHECKING:
    from rbafe.core.model.saved import SavedRun
    from rbafe.core.text.reading import Words


@dataclass(frozen=True)
class Family:
    name: str  # of the package, and of its section in a config
    settings: type[Settings]
    module: str  # supplies build_front_end(settings) and build_network(settings, task, front_end)
    describe: Callable[[Any], str]  # the network under these settings, for a report's methods
    input_settings: tuple[str, ...] = ("participant", "participant_only")  # those that may change after training
    check: Callable[[Any], None] = lambda settings: None  # raises InputError for what cannot be trained
    needs_words: Callable[[Any], bool] = lambda settings: False
    read_words: Callable[[Recording, Any], "Words | None"] = lambda recording, settings: None
    require_words: Callable[[Sequence[Recording], Any], None] = lambda recordings, settings: None
    follow_language: Callable[[Any, Sequence[str]], Any] = lambda settings, declared: settings
    require_language: Callable[["SavedRun", str], None] = lambda saved, language: None

    def model(self) -> ModuleType:
        return importlib.import_module(self.module)

    def explainer(self) -> ModuleType:
        """It supplies `Explainer`, a subclass of `core.explain.explainer.Explainer`."""
        return importlib.import_module(f"{self.name}.explain")
