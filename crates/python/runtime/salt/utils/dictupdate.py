"""Merging dictionaries."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sylvite.wire import ask


def update(dest: Any, upd: Any, recursive_update: bool = True, merge_lists: bool = False) -> Any:
    """Edits `dest` in place, which is why Sylvite cannot do it."""
    if not (isinstance(dest, Mapping) and isinstance(upd, Mapping)):
        raise TypeError("Cannot update using non-dict types in dictupdate.update()")
    target: Any = dest
    for key, new in upd.items():
        old = dest.get(key) if recursive_update else None
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            new = update(old, new, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            new = old + [item for item in new if item not in old]
        target[key] = new
    return dest


def merge(
    obj_a: Any,
    obj_b: Any,
    strategy: str = "smart",
    renderer: str = "yaml",
    merge_lists: bool = False,
) -> Any:
    """A new dictionary, merged as pillar is."""
    options = {"strategy": strategy, "renderer": renderer, "merge_lists": merge_lists}
    return ask("merge", base=obj_a, over=obj_b, **options)


def merge_recurse(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    return merge(obj_a, obj_b, "recurse", merge_lists=merge_lists)


def merge_overwrite(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    return merge(obj_a, obj_b, "overwrite", merge_lists=merge_lists)


def merge_list(obj_a: Any, obj_b: Any) -> Any:
    return merge(obj_a, obj_b, "list")


def _owner(data: Any, keys: str, delimiter: str) -> tuple[Any, str]:
    """The dictionary that holds the last key, made if need be, and that key."""
    *path, last = keys.split(delimiter)
    for key in path:
        if not isinstance(data.get(key), dict):
            data[key] = {}
        data = data[key]
    return data, last


def set_dict_key_value(in_dict: Any, keys: str, value: Any, delimiter: str = ":") -> Any:
    owner, key = _owner(in_dict, keys, delimiter)
    owner[key] = value
    return in_dict


def update_dict_key_value(in_dict: Any, keys: str, value: Any, delimiter: str = ":") -> Any:
    owner, key = _owner(in_dict, keys, delimiter)
    owner[key] = {**(owner.get(key) or {}), **value}
    return in_dict


def extend_dict_key_value(in_dict: Any, keys: str, value: Any, delimiter: str = ":") -> Any:
    owner, key = _owner(in_dict, keys, delimiter)
    owner[key] = [*(owner.get(key) or []), *value]
    return in_dict


def append_dict_key_value(in_dict: Any, keys: str, value: Any, delimiter: str = ":") -> Any:
    return extend_dict_key_value(in_dict, keys, [value], delimiter)
