"""Imports modules as Salt does: with the dunder names set, and under the names that they choose."""

from __future__ import annotations

import functools
import importlib
import linecache
import os
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any, Mapping

from sylvite import dunders, job
from sylvite.wire import ask

PREFIX = "salt.loaded.ext"


class Loaded:
    def __init__(self, module: ModuleType, stem: str) -> None:
        self.module = module
        self.names = [stem]
        self.functions: dict[str, Callable[..., Any]] = {}
        # What follows "__virtual__ returned False", if it did.
        self.declined: str | None = None
        self.is_complete = False
        self.is_initialized = False


class Utilities(Mapping[str, Any]):
    """`__utils__`: the site's `_utils`, and then `salt.utils`."""

    def __getitem__(self, name: str) -> Any:
        module, _, function = name.partition(".")
        files = ask("utils")
        for loaded in _importable(sorted(files, key=lambda path: stem_of(path) != module)):
            if module in loaded.names and function in loaded.functions:
                return loaded.functions[function]
        try:
            return getattr(importlib.import_module(f"salt.utils.{module}"), function)
        except (ImportError, AttributeError) as error:
            raise KeyError(f"{name}: {error}") from None

    def __iter__(self) -> Iterator[str]:
        for loaded in _importable(ask("utils")):
            yield from (f"{name}.{it}" for name in loaded.names for it in loaded.functions)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def value(self) -> Utilities:
        return self


UTILS = Utilities()

_loaded: dict[str, Loaded] = {}
# The folders from which modules may have imported each other.
_folders: set[str] = set()
_generation = [0]


def share_folders(folders: list[str]) -> None:
    """Makes `_utils` importable by name."""
    sys.path.extend(folders)
    _folders.update(folders)


def stem_of(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.basename(folder) if name == "__init__.py" else os.path.splitext(name)[0]


def names_for(folder: str) -> dict[str, Any]:
    """What a module of this kind finds among its globals."""
    names: dict[str, Any] = {
        "__salt__": dunders.RUNNERS if folder == "runners" else dunders.SALT,
        "__opts__": dunders.OPTS,
        "__grains__": dunders.GRAINS,
        "__pillar__": dunders.PILLAR,
        "__context__": job.CONTEXT,
        "__utils__": UTILS,
        "__env__": job.frame().saltenv,
        "__proxy__": {},
    }
    if folder == "states":
        names.update(__states__=dunders.STATES, __lowstate__=dunders.Lowstate(), __low__={})
    if folder == "runners":
        names.update(__jid_event__=dunders.Progress())
    return names


def load(folder: str, path: str) -> Loaded:
    _forget_if_outdated()
    if path in _loaded:
        return _loaded[path]
    stem = stem_of(path)
    module = ModuleType(f"{PREFIX}.{folder}.{stem}")
    loaded = _loaded[path] = Loaded(module, stem)
    try:
        _execute(module, folder, path)
        _choose_names(loaded)
    except BaseException:
        _loaded.pop(path, None)
        sys.modules.pop(module.__name__, None)
        raise
    loaded.is_complete = True
    return loaded


def _importable(files: list[str]) -> Iterator[Loaded]:
    """One broken utility module must not hide the others."""
    import logging

    for path in files:
        try:
            yield load("utils", path)
        except Exception:
            logging.getLogger(__name__).exception("Cannot import %s", path)


def _forget_if_outdated() -> None:
    if _generation[0] == job.generation():
        return
    _generation[0] = job.generation()
    for path in [path for path, loaded in _loaded.items() if loaded.is_complete]:
        del _loaded[path]
    folders = tuple(folder + os.sep for folder in _folders)
    for name, module in list(sys.modules.items()):
        if name.startswith(PREFIX) or str(
            getattr(module, "__dict__", {}).get("__file__")
        ).startswith(folders):
            del sys.modules[name]
    for folder in _folders:
        sys.path_importer_cache.pop(folder, None)
    importlib.invalidate_caches()
    linecache.clearcache()


def _execute(module: ModuleType, folder: str, path: str) -> None:
    home = os.path.dirname(path)
    module.__file__ = path
    if os.path.basename(path) == "__init__.py":
        module.__path__, module.__package__ = [home], module.__name__
        home = os.path.dirname(home)
    names, own = names_for(folder), vars(module)
    own.update(names)
    sys.modules[module.__name__] = module
    _folders.add(home)
    # Modules import the files beside them.
    sys.path.append(home)
    try:
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec", dont_inherit=True), own)
    finally:
        sys.path.remove(home)
    if isinstance(own.get("__opts__"), dict):
        dunders.OPTION_DEFAULTS.update(own["__opts__"])
    # Salt gives grain modules no `__salt__`, so they make their own.
    own.update({name: it for name, it in names.items() if (folder, name) != ("grains", "__salt__")})


def _choose_names(loaded: Loaded) -> None:
    own = vars(loaded.module)
    if isinstance(own.get("__init__"), FunctionType):
        own["__init__"](dunders.OPTS)
    verdict = own["__virtual__"]() if callable(own.get("__virtual__")) else True
    verdict, reason = (*verdict, None)[:2] if isinstance(verdict, tuple) else (verdict, None)
    if not verdict:
        loaded.declined = f": {reason}" if reason else ""
        return
    name = own.get("__virtualname__", verdict) if "__virtual__" in own else None
    if isinstance(name, str) and verdict not in loaded.names:
        loaded.names = [name]
    loaded.names.extend(own.get("__virtual_aliases__", ()))
    loaded.functions = dict(_public_functions(own))


def _public_functions(own: dict[str, Any]) -> Iterator[tuple[str, Callable[..., Any]]]:
    aliases = own.get("__func_alias__", {})
    for name in own.get("__load__") or sorted(own):
        function = own.get(name)
        is_own = isinstance(function, FunctionType) and str(function.__module__).startswith(PREFIX)
        if name.startswith("_") or not (is_own or isinstance(function, functools.partial)):
            continue
        # `salt.utils.decorators.depends` leaves this mark.
        if callable(function) and getattr(function, "dependencies_met", lambda: True)():
            yield aliases.get(name, name), function
