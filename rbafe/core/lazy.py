"""Public names that are imported on first use, since importing TensorFlow takes seconds."""

import importlib
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any


def make_lazy(package: str, modules: Mapping[str, str]) -> None:
    """Give a package these names, each with the module that it lives in. A subpackage maps to itself."""
    members = {name for name, module in modules.items() if module != f"{package}.{name}"}

    class LazyPackage(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name not in modules:
                raise AttributeError(f"module {package!r} has no attribute {name!r}")
            module = importlib.import_module(modules[name])
            return getattr(module, name) if name in members else module

        def __setattr__(self, name: str, value: object) -> None:
            # `import rbafe.train` would put the command's module in the place of the function `rbafe.train`.
            if not (name in members and isinstance(value, ModuleType)):
                super().__setattr__(name, value)

        def __dir__(self) -> list[str]:
            return sorted({*super().__dir__(), *modules})

    sys.modules[package].__class__ = LazyPackage
