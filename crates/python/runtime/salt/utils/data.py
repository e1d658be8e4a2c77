"""Looking into, comparing and converting data. These keep the objects that they are given."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

_ABSENT = object()


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    """Follows `a:b:0`. In a list, a name means the first dictionary that has it."""
    parts = key.split(delimiter) if isinstance(key, str) else key
    for part in parts if isinstance(parts, (list, tuple)) else [parts]:
        data = _item_of_list(data, part) if isinstance(data, list) else _entry(data, part)
        if data is _ABSENT:
            return default
    return data


def traverse_dict(data: Any, key: str, default: Any = None, delimiter: str = ":") -> Any:
    for part in key.split(delimiter):
        if not (isinstance(data, Mapping) and part in data):
            return default
        data = data[part]
    return data


def _entry(data: Any, part: Any) -> Any:
    if not isinstance(data, Mapping):
        return _ABSENT
    found = data.get(part, _ABSENT)
    if found is _ABSENT and isinstance(part, str):
        typed = {"true": True, "false": False}.get(part.lower(), _number(part))
        return _ABSENT if typed is None else data.get(typed, _ABSENT)
    return found


def _item_of_list(items: list[Any], part: Any) -> Any:
    index = _number(part)
    key = part if index is None else index
    for item in items:
        if isinstance(item, Mapping) and key in item:
            return item[key]
    return items[index] if index is not None and -len(items) <= index < len(items) else _ABSENT


def _number(part: Any) -> int | None:
    try:
        return int(part)
    except (TypeError, ValueError):
        return None


def compare_dicts(old: Any = None, new: Any = None) -> dict[Any, Any]:
    """`old` and `new` for each key that differs, with an empty string for a side that lacks it."""
    old, new = old or {}, new or {}
    keys = (key for key in {**old, **new} if old.get(key, _ABSENT) != new.get(key, _ABSENT))
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")} for key in keys}


def compare_lists(old: Any = None, new: Any = None) -> dict[str, list[Any]]:
    old, new = old or [], new or []
    sides = {"new": [it for it in new if it not in old], "old": [it for it in old if it not in new]}
    return {side: items for side, items in sides.items() if items}


def is_true(value: Any = None) -> bool:
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            return bool(value.lower() == "true")
    return value > 0 if isinstance(value, (int, float)) else bool(value)


def is_list(value: Any) -> bool:
    return isinstance(value, list)


def is_iter(thing: Any, ignore: Any = (str,)) -> bool:
    return isinstance(thing, Iterable) and not (ignore and isinstance(thing, ignore))


def is_dictlist(data: Any) -> bool:
    return isinstance(data, list) and all(isinstance(it, dict) and len(it) == 1 for it in data)


def repack_dictlist(data: Any, strict: bool = False, recurse: bool = False) -> dict[Any, Any]:
    """One dictionary from a list of names and one-entry dictionaries; empty for anything else."""
    if not isinstance(data, list):
        return {}
    entries = [it if strict or not isinstance(it, (str, int, float)) else {it: None} for it in data]
    if not is_dictlist(entries):
        return {}
    return {
        key: repack_dictlist(value, recurse=True) if recurse and is_dictlist(value) else value
        for entry in entries
        for key, value in entry.items()
    }


def exactly_n(iterable: Iterable[Any], amount: int = 1) -> bool:
    return sum(map(bool, iterable)) == amount


def exactly_one(iterable: Iterable[Any]) -> bool:
    return exactly_n(iterable)


def sorted_ignorecase(to_sort: Iterable[str]) -> list[str]:
    return sorted(to_sort, key=str.lower)


def stringify(data: Iterable[Any]) -> list[str]:
    return [it.decode() if isinstance(it, bytes) else str(it) for it in data]


def decode(data: Any, encoding: str | None = None, errors: str = "strict", **options: Any) -> Any:
    """Bytes become text, at any depth. With `keep`, those that are not text stay."""

    def convert(value: Any) -> Any:
        try:
            return value.decode(encoding or "utf-8", errors) if isinstance(value, bytes) else value
        except UnicodeDecodeError:
            if options.get("keep"):
                return value
            raise

    return _converted(data, convert, options.get("preserve_tuples", False))


def encode(data: Any, encoding: str | None = None, errors: str = "strict", **options: Any) -> Any:
    def convert(value: Any) -> Any:
        return value.encode(encoding or "utf-8", errors) if isinstance(value, str) else value

    return _converted(data, convert, options.get("preserve_tuples", False))


def _converted(data: Any, convert: Callable[[Any], Any], tuples: bool) -> Any:
    if isinstance(data, Mapping):
        pairs = ((convert(key), _converted(it, convert, tuples)) for key, it in data.items())
        return OrderedDict(pairs) if isinstance(data, OrderedDict) else dict(pairs)
    if isinstance(data, (list, tuple)):
        items = [_converted(item, convert, tuples) for item in data]
        return tuple(items) if tuples and isinstance(data, tuple) else items
    return convert(data)


decode_dict = decode_list = decode
encode_dict = encode_list = encode
