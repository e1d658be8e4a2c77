"""Decorators."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from sylvite.dunders import Functions


def memoize(func: Callable[..., Any]) -> Callable[..., Any]:
    """Arguments count as the same if they print the same, so they need not be hashable."""
    results: dict[str, Any] = {}

    @functools.wraps(func)
    def remembered(*args: Any, **kwargs: Any) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in results:
            results[key] = func(*args, **kwargs)
        return results[key]

    return remembered


def depends(
    *dependencies: Any,
    fallback_function: Callable[..., Any] | None = None,
    retcode: int | None = None,
    nonzero_retcode: bool = False,
) -> Callable[[Any], Any]:
    """Hides a function unless each dependency is true, or is a name that its module has imported.

    With `retcode` or `nonzero_retcode`, each is a command and how it must end.
    """
    names = sys._getframe(1).f_globals

    def is_met(dependency: Any) -> bool:
        if not isinstance(dependency, str):
            return bool(dependency)
        if retcode is None and not nonzero_retcode:
            return dependency in names
        code = Functions("modules", builtin=True)["cmd.retcode"](dependency, ignore_retcode=True)
        return bool(code != 0 if nonzero_retcode else code == retcode)

    def decorate(function: Any) -> Any:
        if fallback_function is not None:
            return function if all(map(is_met, dependencies)) else fallback_function
        earlier = getattr(function, "dependencies_met", lambda: True)
        function.dependencies_met = lambda: earlier() and all(map(is_met, dependencies))
        return function

    return decorate


Depends = depends
