"""A fleet whose parts can be broken, and the ways to break them."""

import contextlib
import errno
import os
import random
import signal
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .harness import ROOT, Fleet, Minion, run
from .lossy import DOWN, UP, Relay

MINION_CONFIG = """
    master_port: {port}
    recon_default: 100
    recon_max: 400
    log_level: warning
"""


class Site:
    """A master whose cache is on a small disk, and minions that each reach it through a relay."""

    def __init__(self, fleet: Fleet, names: list[str], config: str, **trees: dict) -> None:
        self.fleet, self.disk = fleet, ROOT / "master/var/cache"
        self.disk.mkdir(parents=True)
        run("mount", "-t", "tmpfs", "-o", "size=192m", "small", self.disk)
        self.master = fleet.master(config=config, **trees)
        self.relays = {name: self.relay() for name in names}
        self.minions = {name: self.minion(name) for name in names}
        self.master.wait_for(*self.minions.values())

    def relay(self) -> Relay:
        return Relay(next(self.fleet.ports), self.master.ret_port)

    def minion(self, name: str) -> Minion:
        config = MINION_CONFIG.format(port=self.relays[name].port)
        return self.fleet.minion(name, self.master, config=config)

    @contextlib.contextmanager
    def master_killed(self) -> Iterator[None]:
        self.master.daemon.kill()
        yield
        self.master.daemon.start()
        self.master.wait_until_listening()

    @contextlib.contextmanager
    def disk_filled(self) -> Iterator[None]:
        ballast = self.disk / "ballast"
        with ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        yield
        ballast.unlink()


def children(parent: int) -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == parent:
                found.append(int(stat.parent.name))
    return found


def kill_jobs(minion: Minion) -> None:
    """Each job leads a process group."""
    for job in children(minion.daemon.child.pid):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job, signal.SIGKILL)


class Havoc:
    """Each fault strikes `victims`, or the master, and is mended before it returns."""

    def __init__(self, site: Site, seed: int, refusals: Callable[[], int]) -> None:
        self.site, self.refusals = site, refusals
        self.random = random.Random(f"faults {seed}")
        self.victims: list[str] = []

    def faults(self) -> Iterator[Callable[[], None]]:
        """All kinds in a random order, again and again, each with new victims."""
        kinds = [
            self.master_killed,
            self.minions_killed,
            self.jobs_killed,
            self.hosts_killed,
            self.master_and_hosts_killed,
            self.jobs_swallowed,
            self.returns_swallowed,
            self.disk_filled,
        ]
        names = list(self.site.minions)
        while True:
            for kind in self.random.sample(kinds, len(kinds)):
                self.victims = self.random.sample(names, max(1, len(names) // 7))
                yield kind

    def linger(self, longest: float = 0.8) -> None:
        time.sleep(self.random.uniform(0.1, longest))

    def master_killed(self) -> None:
        with self.site.master_killed():
            self.linger()

    def minions_killed(self) -> None:
        """Their jobs go on."""
        self.restart_minions(with_jobs=False)

    def hosts_killed(self) -> None:
        self.restart_minions(with_jobs=True)

    def master_and_hosts_killed(self) -> None:
        with self.site.master_killed():
            self.hosts_killed()

    def jobs_killed(self) -> None:
        for _ in range(3):
            self.linger(0.3)
            for name in self.victims:
                kill_jobs(self.site.minions[name])

    def jobs_swallowed(self) -> None:
        self.break_links(DOWN)

    def returns_swallowed(self) -> None:
        self.break_links(UP)

    def disk_filled(self) -> None:
        """The store may have room to spare in its files, so this waits for it to run out."""
        before, deadline = self.refusals(), time.monotonic() + 10
        with self.site.disk_filled():
            while self.refusals() == before and time.monotonic() < deadline:
                time.sleep(0.05)
            time.sleep(1)  # in which jobs that began before will end

    def restart_minions(self, with_jobs: bool) -> None:
        minions = [self.site.minions[name] for name in self.victims]
        for minion in minions:
            if with_jobs:
                # Stopped first, so that it neither starts a job nor reports one.
                minion.daemon.child.send_signal(signal.SIGSTOP)
                kill_jobs(minion)
            minion.daemon.kill()
        self.linger()
        for minion in minions:
            minion.daemon.start()

    def break_links(self, direction: str) -> None:
        """Some breaks outlast the time in which a job is sent again, and some do not."""
        relays = [self.site.relays[name] for name in self.victims]
        for relay in relays:
            relay.swallow(direction)
        self.linger(1.5)
        for relay in relays:
            relay.cut()
        self.linger(3)
        for relay in relays:
            relay.mend()
