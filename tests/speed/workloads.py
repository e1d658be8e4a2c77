"""Runs a workload in a sandbox of its own, with the implementations taking turns."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from .processes import Sample, expect
from .side import Side

TESTS = Path(__file__).resolve().parent.parent
LIMIT_SECONDS = 900
PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Workload:
    measure: Callable[[Side], Sample]
    rounds: int
    # How many times as fast or as light as Salt it is meant to be.
    target: int
    apps: int = 1
    # Each app has ten states, and one for each site.
    sites: int = 1
    # 0 is masterless, and None is the size of the fleet.
    minions: int | None = 0


WORKLOADS = {
    # So short a command needs many rounds for a steady median.
    "call-ping": Workload(Side.call_ping, 45, 200),
    "highstate-idle": Workload(Side.idle, 3, 100, apps=25, sites=10),
    "highstate-first": Workload(Side.first, 3, 15, apps=25, sites=10),
    "compile-5000": Workload(Side.compile, 3, 50, apps=100, sites=40),
    "ping-1": Workload(lambda side: side.ping("m0"), 9, 100, minions=1),
    "ping-fleet": Workload(lambda side: side.ping("*"), 3, 200, minions=None),
    "highstate-fleet": Workload(Side.first, 1, 50, apps=2, sites=15, minions=None),
    "orchestrate": Workload(Side.orchestrate, 2, 30, minions=2),
    "minion-memory": Workload(lambda side: side.memory("m0"), 3, 10, minions=1),
    "master-memory": Workload(lambda side: side.memory("master"), 3, 15, minions=1),
}


@dataclass(frozen=True)
class Conditions:
    bin: str
    disk: str
    with_salt: bool
    fleet: int
    # 0 leaves each workload its own.
    rounds: int
    # How many times as large as usual the tree is.
    growth: int = 1


def measure(name: str, conditions: Conditions) -> dict[str, Sample]:
    """The median figures of each implementation. A wrong answer raises ValueError."""
    bins = {"sylvite": conditions.bin}
    if conditions.with_salt:
        salt = subprocess.check_output([TESTS / "tools/reference-salt"], text=True).strip()
        bins = {"salt": salt} | bins
        if name == "highstate-idle" and (agent := shutil.which("cf-agent")):
            bins["cfengine"] = str(Path(agent).parent)
    with tempfile.TemporaryDirectory(prefix="speed.", dir=conditions.disk) as disk:
        shared = [disk, str(TESTS), str(Path(conditions.bin, "salt").resolve().parent)]
        shares = [word for path in shared for word in ("--share", path)]
        order = json.dumps([name, bins, asdict(conditions) | {"disk": disk}])
        inside = ["env", f"PYTHONPATH={TESTS}", sys.executable, "-B", "-m", __name__, order]
        command = [str(TESTS / "tools/sandbox"), *shares, *inside]
        done = subprocess.run(command, capture_output=True, text=True, cwd="/")
    expect(not done.returncode, done.stderr.strip() or f"exit {done.returncode}")
    figures: dict[str, Sample] = json.loads(done.stdout)
    return figures


def take_turns(name: str, bins: dict[str, str], conditions: Conditions) -> dict[str, Sample]:
    workload, sides = WORKLOADS[name], dict[str, Side]()
    minions = conditions.fleet if workload.minions is None else workload.minions
    size = workload.apps * conditions.growth, workload.sites, minions
    samples: dict[str, list[Sample]] = {who: [] for who in bins}
    try:
        for n, who in enumerate(bins):
            home = Path(conditions.disk, who[:4])
            sides[who] = Side(who, Path(bins[who]), home, 4600 + 10 * n, *size)
        for who in list(bins) * (conditions.rounds or workload.rounds):
            step = Side.cfengine if who == "cfengine" else workload.measure
            samples[who].append(step(sides[who]))
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as fault:
        sys.exit(f"{who}: {fault if isinstance(fault, (OSError, ValueError)) else repr(fault)}")
    return {who: medians(runs) for who, runs in samples.items()}


def medians(runs: list[Sample]) -> Sample:
    return {key: median(run[key] for run in runs) for key in runs[0]}


def run_inside(order: str) -> None:
    # Orphans become our children, which is how commands are timed.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"no result in {LIMIT_SECONDS} s"))
    signal.alarm(LIMIT_SECONDS)
    os.umask(0o022)
    name, bins, conditions = json.loads(order)
    print(json.dumps(take_turns(name, bins, Conditions(**conditions))))


if __name__ == "__main__":
    run_inside(sys.argv[1])
