"""Takes the runtime's files from standard input, makes them importable, and serves the job."""

from __future__ import annotations

import importlib
import json
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class Embedded:
    """Imports `salt` and `sylvite` from the files that were sent, ahead of any installed Salt."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def path_of(self, name: str) -> str | None:
        stem = name.replace(".", "/")
        return next((path for path in (stem, stem + "/__init__") if path in self.sources), None)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        found = self.path_of(name) if name.partition(".")[0] in ("salt", "sylvite") else None
        if found is None:
            return None
        return ModuleSpec(name, self, origin=found, is_package=found.endswith("/__init__"))  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = self.path_of(module.__name__) or ""
        if path.startswith("salt/"):
            importlib.import_module("sylvite.imports").complete(module)
        code = compile(self.sources[path], f"<sylvite>/{path}.py", "exec", dont_inherit=True)
        exec(code, vars(module))


def main() -> None:
    settings = json.loads(sys.stdin.buffer.readline())
    # Neither a module that reads its input nor a program that it starts may touch the socket.
    socket = os.dup(0)
    empty = os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, 0)
    os.close(empty)
    sys.dont_write_bytecode = True
    sys.meta_path.insert(0, Embedded(settings["sources"]))
    importlib.import_module("sylvite.server").serve(socket, settings)


main()
