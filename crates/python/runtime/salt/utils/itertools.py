"""Iterating over text."""

from __future__ import annotations

from collections.abc import Iterator


def split(orig: str, sep: str | None = None) -> Iterator[str]:
    """Like `str.split`, but a separator at the end gives no empty part."""
    parts = orig.split(sep)
    return iter(parts[:-1] if parts and not parts[-1] else parts)
