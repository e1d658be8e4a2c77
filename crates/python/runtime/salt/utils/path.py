"""Paths and programs."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable

SYSTEM_FOLDERS = "/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin"

os_walk, islink, readlink = os.walk, os.path.islink, os.readlink


def which(exe: str | None = None) -> str | None:
    """It also looks in the system's folders, which `PATH` often lacks under cron or sudo."""
    folders = filter(None, [os.environ.get("PATH"), SYSTEM_FOLDERS])
    return shutil.which(exe, path=":".join(folders)) if exe else None


def which_bin(exes: Iterable[str]) -> str | None:
    return next(filter(None, map(which, exes)), None)


def join(*parts: str) -> str:
    """A later part is relative even if it starts with a slash."""
    first, *rest = parts or [""]
    return os.path.normpath(os.path.join(first, *(part.lstrip("/") for part in rest)))
