"""Calling runners."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sylvite.wire import ask


class RunnerClient:
    folder = "runners"

    def __init__(self, opts: object = None) -> None:
        self.opts = opts

    def __enter__(self) -> RunnerClient:
        return self

    def __exit__(self, *_: object) -> None:
        """It holds no connection."""

    def cmd(
        self,
        fun: str,
        arg: Sequence[Any] | None = None,
        pub_data: object = None,
        kwarg: dict[str, Any] | None = None,
        print_event: bool = False,
    ) -> Any:
        return ask("master_call", folder=self.folder, name=fun, args=arg, kwargs=kwarg)
