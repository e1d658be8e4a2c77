"""What the daemons hold on to while they have nothing to do."""

import re
import time
from functools import partial
from pathlib import Path

from .harness import Fleet, Master, Node, equal, scenario, step


def resident_file_mb(node: Node) -> float:
    status = Path(f"/proc/{node.daemon.child.pid}/status").read_text()
    return int(re.findall(r"RssFile:\s*(\d+)", status)[0]) / 1024


def shrinks_after_a_job(master: Master, node: Node, limit_mb: int) -> bool:
    """It looks often, since a daemon's own chores soon map some code again."""
    equal(list(master.ask("web", "state.apply")), ["web"])
    # The kernel may map a binary in pieces of 2 MB. An unoptimised one then exceeds the limit by
    # merely waiting, and it is the fall that shows the unmapping.
    enough_mb = max(limit_mb, resident_file_mb(node) / 2)
    for _ in range(40):
        if resident_file_mb(node) <= enough_mb:
            return True
        time.sleep(0.05)
    return False


@scenario()
def idle_daemons(fleet: Fleet) -> None:
    """A daemon that has gone quiet unmaps its code, if its jobs have left too much of it mapped."""
    master = fleet.master(states={"top.sls": "base: {'*': [nop]}", "nop.sls": "nop: test.nop"})
    minion = fleet.minion("web", master)
    master.wait_for(minion)
    for node, limit_mb in [(minion, 7), (master, 15)] * 2:
        step(f"{node.name} comes down to {limit_mb} MB, or by half")
        fleet.wait("it shrinks", partial(shrinks_after_a_job, master, node, limit_mb))
