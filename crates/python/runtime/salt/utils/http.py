"""HTTP requests, made by the built-in `http.query`."""

from __future__ import annotations

from typing import Any

from sylvite.dunders import Functions


def query(url: str, method: str = "GET", opts: object = None, **kwargs: Any) -> Any:
    return Functions("modules", builtin=True)["http.query"](url, method=method, **kwargs)
