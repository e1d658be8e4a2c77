"""Salt's loaders. Functions come from the running job, whichever settings are passed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from sylvite import dunders
from sylvite.loader import UTILS, Utilities
from sylvite.wire import ask

MATCHERS = "compound data glob grain grain_pcre ipcidr list pcre pillar pillar_pcre".split()


def minion_mods(*_: object, **__: object) -> dunders.Functions:
    return dunders.SALT


def runner(*_: object, **__: object) -> dunders.Functions:
    return dunders.RUNNERS


def states(*_: object, **__: object) -> dunders.Functions:
    return dunders.STATES


def utils(*_: object, **__: object) -> Utilities:
    return UTILS


def grains(*_: object, **__: object) -> dict[Any, Any]:
    return dunders.GRAINS.copy()


def matchers(opts: Mapping[str, Any], **_: object) -> dict[str, Callable[..., Any]]:
    """They match against the `id` and the `grains` in `opts`."""

    def matcher(name: str) -> Callable[..., Any]:
        def match(
            tgt: Any, opts: Mapping[str, Any] = opts, minion_id: str | None = None, **kwargs: Any
        ) -> Any:
            subject = {"id": minion_id or opts.get("id"), "grains": opts.get("grains") or None}
            return ask("match", matcher=name, args=[tgt], kwargs=kwargs, **subject)

        return match

    return {f"{name}_match.match": matcher(name) for name in MATCHERS}
