"""Decorators for functions that need a program."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import salt.utils.path
from salt.exceptions import CommandNotFoundError


def _needing(programs: Sequence[str], complaint: str) -> Callable[[Any], Any]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            if salt.utils.path.which_bin(programs) is None:
                raise CommandNotFoundError(complaint)
            return function(*args, **kwargs)

        return checked

    return decorate


def which(exe: str) -> Callable[[Any], Any]:
    return _needing([exe], f"The '{exe}' binary was not found in $PATH.")


def which_bin(exes: Sequence[str]) -> Callable[[Any], Any]:
    return _needing(exes, f"None of these programs is in $PATH: {', '.join(exes)}")
