"""Comparing version numbers."""

from __future__ import annotations

import functools
import logging
import re
from collections.abc import Callable
from typing import Any

# The results of a comparison that satisfy each operator.
OPERATORS = {"<": [-1], "<=": [-1, 0], "==": [0], "!=": [-1, 1], ">=": [0, 1], ">": [1]}


@functools.total_ordering
class LooseVersion:
    """Any text. Its runs of digits compare as numbers, and come after letters."""

    def __init__(self, vstring: object) -> None:
        self.vstring = str(vstring)
        parts = re.findall(r"[0-9]+|[a-z]+|[^0-9a-z.]+", self.vstring)
        self.version = [int(part) if part.isdecimal() else part for part in parts]

    def _key(self) -> list[tuple[bool, Any]]:
        return [(isinstance(part, int), part) for part in self.version]

    def __eq__(self, other: object) -> bool:
        return self._key() == type(self)(other)._key()

    def __lt__(self, other: object) -> bool:
        return self._key() < type(self)(other)._key()

    def __hash__(self) -> int:
        return hash(tuple(self._key()))

    def __str__(self) -> str:
        return self.vstring


class Version(LooseVersion):
    """`1.0` is `1`, and `1.0rc1` comes before it."""

    def _key(self) -> list[tuple[bool, Any]]:
        match = re.match(r"v?([0-9.]*)[-_]?(.*)", self.vstring.lower())
        release, suffix = match.groups() if match else ("", "")
        numbers = LooseVersion(re.sub(r"(\.0+)*\.?$", "", release)).version
        stages = {"dev": 0, "a": 1, "b": 2, "c": 3, "rc": 3, "post": 5, "+": 5}
        stage = next((it for name, it in stages.items() if suffix.startswith(name)), 4)
        return [(True, tuple(numbers)), (True, stage), *LooseVersion(suffix)._key()]


parse = Version


def version_cmp(pkg1: object, pkg2: object, ignore_epoch: bool = False) -> int:
    texts = (str(it).split(":", 1)[-1] if ignore_epoch else it for it in (pkg1, pkg2))
    first, second = map(LooseVersion, texts)
    return (first > second) - (first < second)


def compare(
    ver1: object = "",
    oper: str = "==",
    ver2: object = "",
    cmp_func: Callable[..., int | None] | None = None,
    ignore_epoch: bool = False,
) -> bool:
    order = (cmp_func or version_cmp)(ver1, ver2, ignore_epoch=ignore_epoch)
    return order is not None and (order > 0) - (order < 0) in OPERATORS.get(oper, [])


def warn_until(version: object, message: str, *_: object, **__: object) -> None:
    """It only ever warns: Sylvite has no schedule of Salt's releases to fail by."""
    text = message.replace("{version}", str(version)).replace("{date}", str(version))
    logging.getLogger(__name__).warning(text)


warn_until_date = warn_until
