"""A beacon's settings, which are a list of one-entry dictionaries."""

from __future__ import annotations

from typing import Any


def list_to_dict(config: list[dict[str, Any]]) -> dict[str, Any]:
    return {name: value for entry in config for name, value in entry.items()}


def remove_hidden_options(config: list[dict[str, Any]], whitelist: Any) -> list[dict[str, Any]]:
    def is_shown(entry: dict[str, Any]) -> bool:
        return all(name in whitelist or not name.startswith("_") for name in entry)

    config[:] = filter(is_shown, config)
    return config
