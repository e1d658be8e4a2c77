"""JSON, which keeps characters beyond ASCII."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import IO, Any

load, loads = json.load, json.loads


def _as_dictionary(value: object) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


def dumps(obj: Any, **kwargs: Any) -> str:
    options: dict[str, Any] = {"ensure_ascii": False, "default": _as_dictionary, **kwargs}
    return json.dumps(obj, **options)


def dump(obj: Any, fp: IO[str], **kwargs: Any) -> None:
    fp.write(dumps(obj, **kwargs))


def find_json(raw: str) -> Any:
    """The first object or array in text that holds other things too."""
    for start in (index for index, character in enumerate(raw) if character in "{["):
        try:
            return json.JSONDecoder().raw_decode(raw, start)[0]
        except ValueError:
            continue
    raise ValueError("The text holds no JSON")
