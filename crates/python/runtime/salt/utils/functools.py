"""Giving a function another name or another module."""

from __future__ import annotations

from types import FunctionType
from typing import Any


def _copy(function: FunctionType, names: dict[str, Any], name: str) -> FunctionType:
    copy = FunctionType(function.__code__, names, name, function.__defaults__, function.__closure__)
    copy.__kwdefaults__, copy.__doc__ = function.__kwdefaults__, function.__doc__
    vars(copy).update(vars(function))
    return copy


def namespaced_function(function: FunctionType, global_dict: dict[str, Any]) -> FunctionType:
    """A copy that sees the caller's globals, and its own where the caller has none of a name."""
    for name, value in function.__globals__.items():
        if not name.startswith("__"):
            global_dict.setdefault(name, value)
    return _copy(function, global_dict, function.__name__)


def alias_function(fun: FunctionType, name: str, doc: str | None = None) -> FunctionType:
    alias = _copy(fun, fun.__globals__, name)
    alias.__doc__ = doc or fun.__doc__
    return alias
