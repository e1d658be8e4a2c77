"""Describes and calls the functions of a module."""

from __future__ import annotations

import copy
import inspect
import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sylvite import dunders, job, loader
from sylvite.failures import Unfit

Parameter = inspect.Parameter


def describe(call: dict[str, Any]) -> dict[str, Any] | None:
    """Nothing while the module is still being imported."""
    loaded = loader.load(call["folder"], call["file"])
    if not loaded.is_complete:
        return None
    outputters = vars(loaded.module).get("__outputter__", {})
    functions = {
        name: {
            "doc": inspect.getdoc(function),
            "line": getattr(
                getattr(inspect.unwrap(function), "__code__", None), "co_firstlineno", 1
            ),
            "parameters": [
                _parameter(it) for it in inspect.signature(function).parameters.values()
            ],
            "outputter": outputters.get(name),
        }
        for name, function in loaded.functions.items()
    }
    return {"names": loaded.names, "functions": functions, "declined": loaded.declined}


def _parameter(parameter: Parameter) -> list[Any]:
    if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
        kind = "rest" if parameter.kind == Parameter.VAR_POSITIONAL else "keywords"
        return [parameter.name, kind, None]
    default = parameter.default
    if default is Parameter.empty:
        return [parameter.name, "required", None]
    is_data = default is None or isinstance(default, (str, bytes, int, float))
    is_empty = isinstance(default, (list, tuple, dict)) and not default
    # Not its `repr`, which may hold an address and so differ in each process.
    return [parameter.name, "optional", default if is_data or is_empty else _shown(default)]


def _shown(default: Any) -> Any:
    is_flat = isinstance(default, (list, tuple)) and all(
        isinstance(it, (str, int)) for it in default
    )
    return default if is_flat else f"<{type(default).__name__}>"


def run(call: dict[str, Any]) -> Any:
    folder, args, kwargs = call["folder"], call["args"], call["kwargs"]
    loaded = loader.load(folder, call["file"])
    function = loaded.functions[call["function"]]
    if folder == "renderers":
        return _render(function, args[0], kwargs)
    try:
        inspect.signature(function, follow_wrapped=False).bind(*args, **kwargs)
    except TypeError as error:
        raise Unfit(
            f"{call['function']}() {error}".replace("() missing", "() is missing")
        ) from None
    with _globals(loaded, {"__env__": job.frame().saltenv, "__low__": call.get("low", {})}):
        if call.get("low") and not loaded.is_initialized:
            initialize = loaded.functions.get("mod_init")
            loaded.is_initialized = initialize is None or bool(initialize(call["low"]))
        if folder == "pillar":
            return _external_pillar(function, args, kwargs)
        return function(*args, **kwargs)


@contextmanager
def _globals(loaded: loader.Loaded, names: dict[str, Any]) -> Iterator[None]:
    own = vars(loaded.module)
    outer = {name: own.get(name) for name in names}
    own.update(names)
    try:
        yield
    finally:
        own.update(outer)


def _external_pillar(function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
    """In Salt a source is given the pillar itself, and some edit it."""
    before = copy.deepcopy(args[1])
    found = function(*args, **kwargs)
    return found if args[1] == before else (args[1], found)


def _render(function: Callable[..., Any], given: Any, kwargs: dict[str, Any]) -> Any:
    """Text goes from one renderer to the next as a file."""
    saltenv, sls = kwargs.pop("saltenv"), kwargs.pop("sls") or ""
    kwargs.update(kwargs.pop("context"))
    made = function(io.StringIO(given) if isinstance(given, str) else given, saltenv, sls, **kwargs)
    return made.read() if hasattr(made, "read") else made


def collect_grains(call: dict[str, Any]) -> list[dict[Any, Any]]:
    """What each function of a grain module gives. One that fails leaves the others their say."""
    layers: list[dict[Any, Any]] = []
    for name, function in loader.load("grains", call["file"]).functions.items():
        try:
            found = function(**_grain_arguments(function, [call["earlier"], *layers]))
        except Exception:
            message = "Failed to load grains defined in grain file %s in function %s"
            logging.getLogger(__name__).exception(message, call["file"], name)
            continue
        if isinstance(found, dict):
            layers.append(found)
    return layers


def _grain_arguments(function: Callable[..., Any], layers: list[dict[Any, Any]]) -> dict[str, Any]:
    wanted = inspect.signature(function).parameters
    arguments: dict[str, Any] = {"proxy": None} if "proxy" in wanted else {}
    if "grains" in wanted:
        arguments["grains"] = dunders.GRAINS.copy()
        for layer in layers:
            arguments["grains"].update(layer)
    return arguments
