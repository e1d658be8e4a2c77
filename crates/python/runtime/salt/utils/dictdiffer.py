"""What differs between two dictionaries."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any


class DictDiffer:
    """The top-level keys, by what became of them."""

    def __init__(self, current_dict: Mapping[Any, Any], past_dict: Mapping[Any, Any]) -> None:
        self.current_dict, self.past_dict = current_dict, past_dict

    def added(self) -> set[Any]:
        return set(self.current_dict) - set(self.past_dict)

    def removed(self) -> set[Any]:
        return set(self.past_dict) - set(self.current_dict)

    def changed(self) -> set[Any]:
        return set(self.current_dict) - self.added() - self.unchanged()

    def unchanged(self) -> set[Any]:
        past = self.past_dict
        return {key for key, it in self.current_dict.items() if key in past and past[key] == it}


diff = DictDiffer


def deep_diff(old: Any, new: Any, ignore: Collection[Any] | None = None) -> dict[str, Any]:
    """Under `old` and `new`, each side without what the two share."""
    sides = {"old": _beyond(old, new, ignore or ()), "new": _beyond(new, old, ignore or ())}
    return {side: rest for side, rest in sides.items() if rest}


def _beyond(own: Any, other: Any, ignore: Collection[Any]) -> dict[Any, Any]:
    rest = {}
    for key, value in own.items():
        if key in ignore or (key in other and other[key] == value):
            continue
        is_nested = isinstance(value, Mapping) and isinstance(other.get(key), Mapping)
        rest[key] = _beyond(value, other[key], ignore) if is_nested else value
    return rest
