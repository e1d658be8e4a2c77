"""Which system this is. Sylvite runs on Linux alone."""

import platform


def is_linux() -> bool:
    return True


def is_aarch64() -> bool:
    return platform.machine() == "aarch64"


def _never() -> bool:
    return False


is_windows = is_darwin = is_sunos = is_smartos = is_aix = is_junos = _never
is_freebsd = is_netbsd = is_openbsd = is_proxy = spawning_platform = _never
