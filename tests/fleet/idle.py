"""What the daemons hold on to while they have nothing to do."""

import re
import shutil
import time
from functools import partial
from pathlib import Path

from .harness import Binaries, Fleet, Master, Node, equal, scenario, step


def in_small_pages(binaries: Binaries) -> Binaries:
    """A copy in the sandbox's tmpfs. A disk's file may be cached, and so mapped, in pieces of 2 MB,
    and in those an unoptimised daemon exceeds the limits by merely waiting."""
    folder = Path("/srv/small-pages")
    folder.mkdir()
    shutil.copy(binaries.path("salt-minion"), folder / "sylvite")
    for name in ("salt", "salt-master", "salt-minion"):
        (folder / name).symlink_to("sylvite")
    return Binaries(folder, folder)


def resident_file_mb(node: Node) -> float:
    status = Path(f"/proc/{node.daemon.child.pid}/status").read_text()
    # Files in a tmpfs count as shared memory.
    return sum(map(int, re.findall(r"Rss(?:File|Shmem):\s*(\d+)", status))) / 1024


def shrinks_after_a_job(master: Master, node: Node, limit_mb: int) -> bool:
    """It looks often, since a daemon's own chores soon map some code again."""
    equal(list(master.ask("web", "state.apply")), ["web"])
    for _ in range(40):
        if resident_file_mb(node) <= limit_mb:
            return True
        time.sleep(0.05)
    return False


@scenario()
def idle_daemons(fleet: Fleet) -> None:
    """A daemon that has gone quiet unmaps its code, if its jobs have left too much of it mapped."""
    fleet.binaries = in_small_pages(fleet.binaries)
    master = fleet.master(states={"top.sls": "base: {'*': [nop]}", "nop.sls": "nop: test.nop"})
    minion = fleet.minion("web", master)
    master.wait_for(minion)
    for node, limit_mb in [(minion, 7), (master, 15)] * 2:
        step(f"{node.name} comes down to {limit_mb} MB")
        fleet.wait("it shrinks", partial(shrinks_after_a_job, master, node, limit_mb))
