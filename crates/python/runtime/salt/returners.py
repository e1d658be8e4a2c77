"""How a returner finds its settings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sylvite.dunders import SALT


def get_returner_options(
    virtualname: str,
    ret: Mapping[str, Any] | None = None,
    attrs: Mapping[str, str] | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """In rising precedence: `defaults`, `NAME.KEY`, the job's `ret_config`, a profile, `ret_kwargs`."""
    ret, attrs = ret or {}, attrs or {}
    options = {name: it for name, it in (kwargs.get("defaults") or {}).items() if name in attrs}
    sections = [virtualname]
    if ret.get("ret_config"):
        sections.append(f"{ret['ret_config']}.{virtualname}")
    for section in sections:
        found = {name: _setting(section, key) for name, key in attrs.items()}
        options.update({name: it for name, it in found.items() if it not in (None, "")})
    profile_name = options.get(kwargs.get("profile_attr") or "")
    if profile := profile_name and SALT["config.option"](profile_name):
        keys = kwargs["profile_attrs"].items()
        options.update({name: profile.get(f"{virtualname}.{key}") for name, key in keys})
    return {**options, **ret.get("ret_kwargs", {})}


def _setting(section: str, key: str) -> Any:
    """It may be written under `section:`, or flat as `section.key`."""
    nested = SALT["config.option"](section, {})
    is_nested = isinstance(nested, Mapping) and key in nested
    return nested[key] if is_nested else SALT["config.option"](f"{section}.{key}")
