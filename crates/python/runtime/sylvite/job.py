"""What Sylvite has said about the job, and about each call that is under way."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import Any, Dict


class Context(Dict[Any, Any]):
    """`__context__`."""

    def value(self) -> Context:
        return self


class Frame:
    """One call from Sylvite."""

    def __init__(self, call: dict[str, Any]) -> None:
        self.test: Any = call.get("test", False)
        # A module may switch `test` on for what it calls, but not off.
        self.is_dry_run = bool(self.test)
        self.saltenv: str = call.get("saltenv", "base")
        self.overdue: str = call.get("overdue", "")
        self.outer_umask = None if call.get("umask") is None else os.umask(call["umask"])


CONTEXT = Context()
# The names of the data that has been fetched since Sylvite last had the turn.
FRESH: set[str] = set()

_frames = [Frame({})]
_heard = {"retcode": 0, "generation": 0}


def frame() -> Frame:
    return _frames[-1]


def generation() -> int:
    return _heard["generation"]


def enter(call: dict[str, Any]) -> Frame:
    hear(call)
    _frames.append(Frame(call))
    return frame()


def leave() -> None:
    outer_umask = _frames.pop().outer_umask
    if outer_umask is not None:
        os.umask(outer_umask)
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()


def hear(message: dict[str, Any]) -> None:
    """Takes in what comes with every message from Sylvite."""
    FRESH.clear()
    _heard.update(retcode=message["retcode"], generation=message["generation"])
    if message["retcode"] or "retcode" in CONTEXT:
        CONTEXT["retcode"] = message["retcode"]
    for name, value in (message["environ"] or {}).items():
        if value is None:
            os.environ.pop(name, None)
        else:
            with suppress(ValueError, OSError):
                os.environ[name] = value


def news() -> dict[str, Any]:
    """What goes with every message to Sylvite: the job's code, if a module has changed it."""
    retcode = CONTEXT.get("retcode", _heard["retcode"])
    return (
        {"retcode": int(retcode)}
        if isinstance(retcode, int) and retcode != _heard["retcode"]
        else {}
    )
