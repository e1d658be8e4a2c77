"""Keyword arguments."""

from __future__ import annotations

import inspect
import shlex
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from salt.exceptions import SaltInvocationError


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


def clean_kwargs(**kwargs: Any) -> dict[str, Any]:
    """Drops those that Salt adds, such as `__pub_jid`."""
    return {name: value for name, value in kwargs.items() if not name.startswith("__")}


def invalid_kwargs(invalid_kwargs: Any, raise_exc: bool = True) -> str:
    names = invalid_kwargs
    if isinstance(names, Mapping):
        names = [f"{name}={value}" for name, value in names.items()]
    message = "The following keyword arguments are not valid: " + ", ".join(names)
    if raise_exc:
        raise SaltInvocationError(message)
    return message


def split_input(val: Any, mapper: Callable[[Any], Any] | None = None) -> list[Any]:
    """A list, from a list or from text with commas."""
    items = val if isinstance(val, list) else [it.strip() for it in str(val).split(",")]
    return [mapper(item) for item in items] if mapper else list(items)


def shlex_split(s: Any, **kwargs: Any) -> Any:
    return shlex.split(s, **kwargs) if isinstance(s, str) else s


def get_function_argspec(func: Callable[..., Any]) -> ArgSpec:
    spec = inspect.getfullargspec(inspect.unwrap(func))
    return ArgSpec(spec.args, spec.varargs, spec.varkw, spec.defaults)
