"""Prepares the interpreter, and hands each call from Sylvite to the code for it."""

from __future__ import annotations

import faulthandler
import importlib
import sys
from typing import Any

from sylvite import imports, loader, logs
from sylvite.wire import WIRE

# Imported when first needed, since every file is compiled anew in each process.
HANDLERS = {
    "load": ("calls", "describe"),
    "call": ("calls", "run"),
    "grains": ("calls", "collect_grains"),
    "render": ("rendering", "render"),
    "survey": ("survey", "survey"),
}


def serve(socket: int, settings: dict[str, Any]) -> None:
    faulthandler.enable()
    sys.path[:0] = settings["path"]
    loader.share_folders(settings["utils"])
    imports.install()
    logs.start(settings["log_level"])
    WIRE.serve(socket, _handle)


def _handle(call: dict[str, Any]) -> Any:
    module, function = HANDLERS[call["ask"]]
    return getattr(importlib.import_module(f"sylvite.{module}"), function)(call)
