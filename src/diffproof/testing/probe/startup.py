"""This runs as `sitecustomize` and patches unittest on import, as unittest has no plugins."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any


class _UnittestImportHook:
    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != "unittest":
            return None
        spec: Any = PathFinder.find_spec(name)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_instrument(module: object) -> None:
                load(module)
                import_module("diffproof_probe.for_unittest").instrument()

            spec.loader.exec_module = load_and_instrument
        return spec


def _run_shadowed_sitecustomize() -> None:
    ours = __file__.rpartition("/")[0]
    spec = PathFinder.find_spec("sitecustomize", [each for each in sys.path if each != ours])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _UnittestImportHook())
    _run_shadowed_sitecustomize()
