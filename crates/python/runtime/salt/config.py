"""Reading a daemon's settings."""

from __future__ import annotations

from typing import Any

from sylvite.wire import ask


def minion_config(path: str | None = None) -> Any:
    return ask("config", path=path, master=False)


def master_config(path: str | None = None) -> Any:
    return ask("config", path=path, master=True)


client_config = master_config
