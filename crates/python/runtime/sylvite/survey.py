"""Finds what a module wants of `salt` and would not get, without running it."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from sylvite.imports import lacking

IMPORT_GUARDS = ("ImportError", "ModuleNotFoundError", "Exception")


def survey(call: dict[str, Any]) -> list[dict[str, Any]]:
    with open(call["file"], "rb") as file:
        source = file.read()
    lines = source.decode(errors="replace").split("\n")
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        line, reason = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
        problems = {f"The module cannot be imported: {reason}": line}
    else:
        problems = {}
        for line, name in _uses(tree):
            if missing := _first_missing(name):
                problems.setdefault(lacking(missing), line)
    return [
        {"message": message, "line": line, "source": "".join(lines[line - 1 : line]).rstrip()}
        for message, line in problems.items()
    ]


def _uses(node: ast.AST) -> Iterator[tuple[int, str]]:
    """Each dotted name that is imported or read, but not where the module can do without it."""
    if isinstance(node, ast.Import):
        yield from ((node.lineno, alias.name) for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and not node.level:
        yield from ((node.lineno, f"{node.module}.{it.name}".rstrip(".*")) for it in node.names)
    elif isinstance(node, ast.Attribute) and (name := _dotted(node)):
        yield node.lineno, name
    elif not (isinstance(node, ast.Try) and _guards_imports(node)):
        for child in ast.iter_child_nodes(node):
            yield from _uses(child)


def _dotted(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = _dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _guards_imports(node: ast.Try) -> bool:
    imports = any(isinstance(it, (ast.Import, ast.ImportFrom)) for it in node.body)
    caught = [ast.dump(it.type) if it.type else "Exception" for it in node.handlers]
    return imports and any(guard in names for names in caught for guard in IMPORT_GUARDS)


def _first_missing(name: str) -> str | None:
    first, *rest = name.split(".")
    if first != "salt":
        return None
    found: object = importlib.import_module(first)
    for part in rest:
        if not isinstance(found, ModuleType):
            break
        if not hasattr(found, part):
            return f"{found.__name__}.{part}"
        found = getattr(found, part)
    return None
