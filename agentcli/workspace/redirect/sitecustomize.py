"""Loaded by every Python that a command starts in a worktree, whichever version that is.

An editable install points at the original checkout, so tests in the worktree would pass or fail
on code that the run never touched. This has those imports come from the worktree instead.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

_ORIGINAL = os.environ.get("_AGENTCLI_ORIGINAL", "") + os.sep
_COPY = os.environ.get("_AGENTCLI_COPY", "") + os.sep
_HERE = __file__.rpartition(os.sep)[0]


def _moved(path: str) -> str:
    real = os.path.realpath(path) + os.sep
    # An environment may lie inside the project, and what is installed there is not its code.
    stay = [os.path.realpath(prefix) + os.sep for prefix in (sys.prefix, sys.base_prefix, _HERE)]
    stay = [folder for folder in (*stay, _COPY) if not _ORIGINAL.startswith(folder)]
    if not real.startswith(_ORIGINAL) or real.startswith(tuple(stay)) or "site-packages" in real:
        return path
    return (_COPY + real[len(_ORIGINAL) :]).rstrip(os.sep)


class _Finder:
    """For installs that add an import hook, or a tree of links, and no folder to sys.path."""

    @classmethod
    def find_spec(cls, name: str, path: list[str] | None = None, target: None = None) -> object:
        for finder in sys.meta_path:
            if finder is not cls and hasattr(finder, "find_spec"):  # type: ignore[comparison-overlap]
                spec = finder.find_spec(name, path, target)
                if spec:
                    return cls._redirected(spec)
        return None

    @staticmethod
    def _redirected(spec: ModuleSpec) -> ModuleSpec | None:
        if not spec.has_location or not spec.origin or _moved(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(_moved(spec.origin)):  # noqa: PTH110
            raise ModuleNotFoundError(f"{spec.name} is not in this worktree", name=spec.name)
        return spec_from_file_location(spec.name, _moved(spec.origin))


if os.sep != _ORIGINAL:
    sys.path[:] = [_moved(entry) for entry in sys.path if entry != _HERE]
    sys.meta_path.insert(0, _Finder)  # type: ignore[arg-type]
    # This module hides the installation's own, if it has one.
    _hidden = PathFinder.find_spec("sitecustomize")
    if _hidden and _hidden.loader:
        _hidden.loader.exec_module(module_from_spec(_hidden))
