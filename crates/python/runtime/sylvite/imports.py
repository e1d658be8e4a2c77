"""The imports that have no file: Salt's built-in modules, stand-ins, and the names that we lack."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from sylvite import dunders

BUILTIN_PACKAGES = ("salt.modules", "salt.states", "salt.runners")
# Salt's files that are not named as their functions are.
FILE_NAMES = {
    "cmdmod": "cmd",
    "sysmod": "sys",
    "aptpkg": "pkg",
    "yumpkg": "pkg",
    "zypperpkg": "pkg",
    "pacmanpkg": "pkg",
    "systemd_service": "service",
    "useradd": "user",
    "groupadd": "group",
    "linux_shadow": "shadow",
    "linux_sysctl": "sysctl",
    "debconfmod": "debconf",
    "mod_random": "random",
    "virtualenv_mod": "virtualenv",
}
# Grain modules have no `__salt__`, and run their commands through these.
PRIVATE_NAMES = {"_run_quiet": "run", "_run_all_quiet": "run_all", "_retcode_quiet": "retcode"}
# Salt always brought these libraries.
STANDINS = ("yaml", "jinja2")


def lacking(name: str) -> str:
    return f"Sylvite does not have {name}"


def complete(module: ModuleType) -> None:
    """Salt's modules import each other, so users reach many that they never imported."""

    def attribute(name: str) -> Any:
        full_name = f"{module.__name__}.{name}"
        if "__path__" in vars(module) and not name.startswith("__"):
            try:
                return importlib.import_module(full_name)
            except ModuleNotFoundError:
                pass
        raise AttributeError(lacking(full_name))

    vars(module)["__getattr__"] = attribute


class Builtins:
    """Makes `salt.modules.cmdmod` and the like out of the built-in functions."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.rpartition(".")
        if name in BUILTIN_PACKAGES or package in BUILTIN_PACKAGES and _names(package, module):
            return ModuleSpec(name, self, is_package=name in BUILTIN_PACKAGES)  # type: ignore[arg-type]
        if name.startswith("salt.") and not name.startswith("salt.loaded."):
            raise ModuleNotFoundError(lacking(name), name=name)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in BUILTIN_PACKAGES:
            return complete(module)
        package, _, file_name = module.__name__.rpartition(".")

        def attribute(name: str) -> Any:
            function = PRIVATE_NAMES.get(name, name.rstrip("_"))
            try:
                return _functions(package)[f"{FILE_NAMES.get(file_name, file_name)}.{function}"]
            except KeyError:
                raise AttributeError(lacking(f"{module.__name__}.{name}")) from None

        vars(module).update(__getattr__=attribute, __all__=_names(package, file_name))


def _functions(package: str) -> dunders.Functions:
    return dunders.Functions(package.partition(".")[2], builtin=True)


def _names(package: str, file_name: str) -> list[str]:
    parts = (name.partition(".") for name in _functions(package))
    return [name for module, _, name in parts if module == FILE_NAMES.get(file_name, file_name)]


class Standins:
    """It is asked last, so the real library wins where it is installed."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in STANDINS else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        standin = importlib.import_module(f"sylvite.standins.{module.__name__}")
        vars(module).update({name: getattr(standin, name) for name in standin.__all__})

        def attribute(name: str) -> Any:
            advice = f"install {module.__name__} for {sys.executable}"
            raise AttributeError(f"{lacking(module.__name__ + '.' + name)}; {advice}")

        vars(module)["__getattr__"] = attribute


def install() -> None:
    sys.meta_path.insert(1, Builtins())
    sys.meta_path.append(Standins())
