"""PyYAML's loading and dumping of plain data, done by Sylvite."""

from __future__ import annotations

from typing import IO, Any

from salt.exceptions import SaltRenderError
from sylvite.wire import ask

__all__ = [
    "Dumper",
    "FullLoader",
    "Loader",
    "SafeDumper",
    "SafeLoader",
    "YAMLError",
    "dump",
    "full_load",
    "load",
    "safe_dump",
    "safe_load",
]

STYLE = {
    "default_flow_style": False,
    "allow_unicode": False,
    "sort_keys": True,
    "indent": None,
    "width": None,
    "explicit_start": False,
    "explicit_end": False,
}


class YAMLError(Exception):
    pass


class SafeLoader:
    """Only a name to pass: every loader here is safe."""


class SafeDumper:
    """Only a name to pass."""


Loader = FullLoader = SafeLoader
Dumper = SafeDumper


def read(stream: Any, stock: bool, failure: type[Exception]) -> Any:
    """`stock` chooses PyYAML's rules over Salt's."""
    text = stream.read() if hasattr(stream, "read") else stream
    try:
        return ask(
            "yaml_load", text=text.decode() if isinstance(text, bytes) else text, stock=stock
        )
    except SaltRenderError as error:
        raise failure(str(error)) from None


def load(stream: Any, Loader: object = None) -> Any:
    return read(stream, True, YAMLError)


def dump(data: Any, stream: IO[Any] | None = None, **style: Any) -> Any:
    encoding = style.pop("encoding", None)
    style.pop("Dumper", None)
    for option in style.keys() - STYLE.keys():
        raise TypeError(f"Sylvite does not support the YAML option '{option}'")
    if style.get("width") == float("inf"):
        style["width"] = 2**31 - 1
    text = ask("yaml_dump", data=data, **{**STYLE, **style})
    if stream is None:
        return text.encode(encoding) if encoding else text
    stream.write(
        text.encode(encoding or "utf-8") if "b" in str(getattr(stream, "mode", "")) else text
    )
    return None


safe_load = full_load = load
safe_dump = dump
