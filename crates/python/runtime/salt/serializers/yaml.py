"""YAML by PyYAML's rules."""

from __future__ import annotations

from typing import Any

from salt.serializers import DeserializationError
from sylvite.standins import yaml


def serialize(obj: Any, **options: Any) -> str:
    text: str = yaml.dump(obj, **{"default_flow_style": None, **options})
    return text[: -len("\n...\n")] if text.endswith("\n...\n") else text.rstrip("\n")


def deserialize(source: Any) -> Any:
    return yaml.read(source, True, DeserializationError)
