"""Public names that are imported on first use, since importing TensorFlow takes seconds."""

import ast
import importlib
import inspect
import sys
from types import ModuleType
from typing import Any


def make_lazy(package: str) -> None:
    """Give a package the names that its `__init__` imports for type checkers alone."""
    source = ast.parse(inspect.getsource(sys.modules[package]))
    imports = [line for block in source.body if isinstance(block, ast.If) for line in block.body]
    modules = {
        each.name: line.module or "" for line in imports if isinstance(line, ast.ImportFrom) for each in line.names
    }
    members = {name for name, module in modules.items() if module != package}

    class LazyPackage(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name not in modules:
                raise AttributeError(f"module {package!r} has no attribute {name!r}")
            module = importlib.import_module(modules[name] if name in members else f"{package}.{name}")
            return getattr(module, name) if name in members else module

        def __setattr__(self, name: str, value: object) -> None:
            # `import rbafe.train` would put the command's module in the place of the function `rbafe.train`.
            if not (name in members and isinstance(value, ModuleType)):
                super().__setattr__(name, value)

        def __dir__(self) -> list[str]:
            return sorted({*super().__dir__(), *modules})

    sys.modules[package].__class__ = LazyPackage
