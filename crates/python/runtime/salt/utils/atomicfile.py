"""Replacing a file in one step."""

from __future__ import annotations

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any


@contextmanager
def atomic_open(filename: str, mode: str = "w") -> Iterator[IO[Any]]:
    """The file keeps its owner and mode, and is left as it was if the block raises."""
    if not mode.startswith("w"):
        raise TypeError("Only writing a whole file can be atomic")
    handle, draft = tempfile.mkstemp(dir=os.path.dirname(filename) or ".", prefix=".draft")
    try:
        with open(handle, mode, encoding=None if "b" in mode else "utf-8") as file:
            yield file
        with suppress(FileNotFoundError):
            old = os.stat(filename)
            os.chown(draft, old.st_uid, old.st_gid)
            os.chmod(draft, stat.S_IMODE(old.st_mode))
        os.replace(draft, filename)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


atomic_rename = os.replace
