"""Job ids."""

from __future__ import annotations

from datetime import datetime, timezone


def gen_jid(opts: object = None) -> str:
    return f"{datetime.now(timezone.utc):%Y%m%d%H%M%S%f}"


def is_jid(jid: object) -> bool:
    return isinstance(jid, str) and len(jid) >= 20 and jid[:20].isdigit() and jid[20:21] in "_"


def jid_to_time(jid: object) -> str:
    if not is_jid(str(jid)):
        return ""
    return f"{datetime.strptime(str(jid)[:20], '%Y%m%d%H%M%S%f'):%Y, %b %d %H:%M:%S.%f}"
