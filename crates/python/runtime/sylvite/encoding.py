"""Values as lines of JSON. `src/encoding.rs` is the other half, and describes the form."""

from __future__ import annotations

import binascii
import json
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from typing import Any

MARK = "\0"
# Sylvite reads JSON that is 200 deep, and a tagged value takes three levels.
DEEPEST = 64
LARGEST_INTEGER = 2**127


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps(_tagged(message, 0), check_circular=False).encode() + b"\n"


def decode(line: bytes) -> dict[str, Any]:
    message: dict[str, Any] = json.loads(line, object_hook=_untagged)
    return message


def _tagged(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, (str, bool, float)):
        return value
    if isinstance(value, int):
        return value if -LARGEST_INTEGER <= value < LARGEST_INTEGER else str(value)
    if isinstance(value, (bytes, bytearray)):
        return {MARK: ["bytes", binascii.b2a_base64(value, newline=False).decode()]}
    if depth > DEEPEST:
        raise ValueError(f"The data is nested more than {DEEPEST} deep, or contains itself")
    if isinstance(value, Mapping):
        return _tagged_map(value, depth + 1)
    if isinstance(value, tuple):
        return {MARK: ["tuple", [_tagged(item, depth + 1) for item in value]]}
    if isinstance(value, (Sequence, Set, ValuesView, Iterator)):
        return [_tagged(item, depth + 1) for item in value]
    if callable(value):
        raise TypeError(f"{value!r} is code, and only data can leave Python")
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _tagged_map(value: Mapping[Any, Any], depth: int) -> dict[str, Any]:
    is_ordered = isinstance(value, OrderedDict)
    if not is_ordered and all(isinstance(key, str) and key != MARK for key in value):
        return {key: _tagged(item, depth) for key, item in value.items()}
    flat = [_tagged(part, depth) for pair in value.items() for part in pair]
    return {MARK: ["ordered" if is_ordered else "map", flat]}


def _untagged(entries: dict[str, Any]) -> Any:
    if MARK not in entries:
        return entries
    tag, payload = entries[MARK]
    if tag == "bytes":
        return binascii.a2b_base64(payload)
    if tag == "tuple":
        return tuple(payload)
    pairs = zip(payload[::2], payload[1::2])
    return OrderedDict(pairs) if tag == "ordered" else dict(pairs)
