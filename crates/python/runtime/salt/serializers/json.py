"""JSON."""

from __future__ import annotations

from typing import Any

import salt.utils.json
from salt.serializers import DeserializationError, SerializationError


def serialize(obj: Any, **options: Any) -> str:
    try:
        return salt.utils.json.dumps(obj, **options)
    except (TypeError, ValueError) as error:
        raise SerializationError(error) from error


def deserialize(source: Any, **options: Any) -> Any:
    try:
        return salt.utils.json.loads(
            source.read() if hasattr(source, "read") else source, **options
        )
    except ValueError as error:
        raise DeserializationError(error) from error
