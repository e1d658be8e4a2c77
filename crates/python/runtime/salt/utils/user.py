"""Accounts."""

from __future__ import annotations

import grp
import os
import pwd


def get_user() -> str:
    return pwd.getpwuid(os.geteuid()).pw_name


def get_uid(user: str | None = None) -> int | None:
    try:
        return os.geteuid() if user is None else pwd.getpwnam(user).pw_uid
    except KeyError:
        return None


def get_gid(group: str | None = None) -> int | None:
    try:
        return os.getegid() if group is None else grp.getgrnam(group).gr_gid
    except KeyError:
        return None


def get_group_list(user: str, include_default: bool = True) -> list[str]:
    try:
        default = pwd.getpwnam(user).pw_gid
    except KeyError:
        return []
    ids = (it for it in os.getgrouplist(user, default) if include_default or it != default)
    return sorted({grp.getgrgid(it).gr_name for it in ids})
