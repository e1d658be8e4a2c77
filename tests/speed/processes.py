"""Times a command, and finds a daemon's processes."""

import os
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

ENV = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "LANG": "C.UTF-8",
    "SHELL": "/bin/sh",
}

Sample = dict[str, float]


def expect(held: object, fault: str) -> None:
    if not held:
        raise ValueError(fault)


def family(leaders: Iterable[subprocess.Popen[bytes]]) -> dict[int, list[str]]:
    """The /proc stat fields, from the state on, of these processes' sessions and their descendants."""
    stats, sessions = {}, {leader.pid for leader in leaders}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            stats[int(pid)] = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    pids = [number for number, stat in stats.items() if int(stat[3]) in sessions]
    for parent in pids:
        pids += [
            number
            for number, stat in stats.items()
            if int(stat[1]) == parent and number not in pids
        ]
    return {number: stats[number] for number in pids}


def timed(*command: str) -> tuple[Sample, str]:
    """Runs a command as a shell's orphan: as our child, its peak memory would start at ours."""
    gate = 'exec 3<&0; (read _ <&3; exec "$@" 3<&-) >/tmp/stdout 2>/tmp/stderr & echo $!'
    shell = subprocess.Popen(["sh", "-c", gate, "sh", *command], env=ENV, stdin=PIPE, stdout=PIPE)
    assert shell.stdin and shell.stdout and shell.wait() == 0
    pid, start = int(shell.stdout.read()), time.perf_counter()
    shell.stdin.close()
    _, status, used = os.wait4(pid, 0)
    wall = time.perf_counter() - start
    out, err = (Path("/tmp", name).read_text(errors="replace") for name in ("stdout", "stderr"))
    expect(
        not status,
        f"exit {os.waitstatus_to_exitcode(status)}: {' '.join((out + err).split())[-300:]}",
    )
    return {
        "seconds": wall,
        "cpu_seconds": used.ru_utime + used.ru_stime,
        "peak_mb": used.ru_maxrss / 1024,
    }, out
