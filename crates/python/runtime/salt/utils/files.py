"""Opening and removing files."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any


def fopen(path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> IO[Any]:
    """Text is UTF-8 whatever the locale, and its line ends are left alone."""
    if "b" not in mode:
        kwargs = {"encoding": "utf-8", "newline": "", **kwargs}
    return open(path, mode, *args, **kwargs)


@contextmanager
def flopen(path: Any, mode: str = "r", **kwargs: Any) -> Iterator[IO[Any]]:
    """Holds a lock meanwhile: a shared one for reading."""
    with fopen(path, mode, **kwargs) as file:
        fcntl.flock(file, fcntl.LOCK_EX if set(mode) & set("wa+") else fcntl.LOCK_SH)
        yield file


@contextmanager
def fpopen(
    path: Any, *args: Any, uid: int = -1, gid: int = -1, mode: int | None = None, **kwargs: Any
) -> Iterator[IO[Any]]:
    """Sets the owner and the mode before anything is written."""
    with fopen(path, *args, **kwargs) as file:
        os.fchown(file.fileno(), uid, gid)
        if mode is not None:
            os.fchmod(file.fileno(), mode)
        yield file


def mkstemp(*args: Any, close_fd: bool = True, **kwargs: Any) -> Any:
    handle, path = tempfile.mkstemp(*args, **{"prefix": "__salt.tmp.", **kwargs})
    if not close_fd:
        return handle, path
    os.close(handle)
    return path


@contextmanager
def set_umask(mask: int | None) -> Iterator[None]:
    before = None if mask is None else os.umask(mask)
    try:
        yield
    finally:
        if before is not None:
            os.umask(before)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(path)


def safe_rm(tgt: str) -> None:
    with suppress(OSError):
        os.remove(tgt)


def rm_rf(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.remove(path)


def is_empty(filename: str) -> bool:
    return os.path.exists(filename) and os.path.getsize(filename) == 0


def normalize_mode(mode: Any) -> str | None:
    """Four octal digits."""
    return None if mode is None else str(mode).strip("\"'").replace("0o", "").lstrip("0").zfill(4)
