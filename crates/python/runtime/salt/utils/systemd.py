"""Whether systemd runs this host."""

import os


def booted(context: object = None) -> bool:
    return os.path.isdir("/run/systemd/system")
