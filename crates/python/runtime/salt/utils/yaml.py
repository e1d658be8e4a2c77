"""YAML as in SLS files: `0644` is decimal, and a repeated key is an error."""

from __future__ import annotations

from typing import IO, Any

import yaml  # type: ignore[import-untyped, import-not-found, unused-ignore]

from sylvite.standins import yaml as _ours

# Modules catch it under either name, so it is PyYAML's where that is installed.
YAMLError = yaml.YAMLError


def safe_load(stream: Any, Loader: object = None) -> Any:
    return _ours.read(stream, False, YAMLError)


def safe_dump(data: Any, stream: IO[Any] | None = None, **style: Any) -> Any:
    return _ours.dump(data, stream, **{"allow_unicode": True, "default_flow_style": None, **style})


load, dump = safe_load, safe_dump
