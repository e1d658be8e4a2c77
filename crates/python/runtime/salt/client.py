"""Sending jobs to minions, and calling functions on this host."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from sylvite import dunders
from sylvite.wire import ask


class LocalClient:
    """It speaks to the master of the running job."""

    def __init__(self, c_path: object = None, mopts: object = None, **_: object) -> None:
        self.opts = dunders.OPTS

    def __enter__(self) -> LocalClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.destroy()

    def destroy(self) -> None:
        """It holds no connection."""

    def cmd(self, *args: Any, full_return: bool = False, **kwargs: Any) -> dict[str, Any]:
        """A minion that does not answer gives False."""
        answers = _publish(True, *args, **kwargs).items()
        return {name: (it if full_return else it["ret"]) if it else False for name, it in answers}

    def cmd_full_return(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {name: it for name, it in _publish(True, *args, **kwargs).items() if it}

    def cmd_iter(self, *args: Any, **kwargs: Any) -> Iterator[dict[str, Any]]:
        """The answers come when the job is over."""
        return ({name: it} for name, it in self.cmd_full_return(*args, **kwargs).items())

    def cmd_async(
        self, tgt: Any, fun: str, arg: Sequence[Any] = (), tgt_type: str = "glob", **kwargs: Any
    ) -> Any:
        """The job's id, or 0 if no minion matches."""
        return _publish(False, tgt, fun, arg, tgt_type=tgt_type, **kwargs) or 0


def _publish(
    wait: bool,
    tgt: Any,
    fun: str,
    arg: Sequence[Any] = (),
    timeout: float | None = None,
    tgt_type: str = "glob",
    ret: str = "",
    kwarg: dict[str, Any] | None = None,
) -> Any:
    job = {"tgt": tgt, "tgt_type": tgt_type, "fun": fun, "args": arg, "kwargs": kwarg, "ret": ret}
    return ask("publish", wait=wait, timeout=timeout, **job)


def get_local_client(*args: Any, **kwargs: Any) -> LocalClient:
    return LocalClient(*args, **kwargs)


class Caller:
    def __init__(self, c_path: object = None, mopts: object = None) -> None:
        self.opts = dunders.OPTS

    def cmd(self, fun: str, *args: Any, **kwargs: Any) -> Any:
        return dunders.SALT[fun](*args, **kwargs)

    function = cmd
