"""The table of one master under simulated minions, which `sylvite load` provides."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from . import workloads
from .processes import Sample, expect
from .report import Row, duration

COLUMNS = ["Load", "Result", "Target", "Met"]
# "About ten times", with room for the caches that a larger size outgrows.
MOST_GROWTH = 13
# "Flat": SQLite's page cache fills during a soak.
MOST_SOAK_MB = 5
# The last connection of each client may not have been closed yet.
MOST_SOAK_FILES = 4


@dataclass
class Scale:
    conditions: workloads.Conditions
    # Sizes are divided by this, and then no target applies.
    shrink: int
    done: dict[str, dict[str, Sample]] = field(default_factory=dict)

    def load(self, minions: int, words: str) -> dict[str, Sample]:
        """Each step's figures. A fleet serves every row that asks for the same run."""
        arguments = f"--minions={max(minions // self.shrink, 1)} {words}"
        if arguments not in self.done:
            command = [f"{self.conditions.bin}/sylvite", "load", "--json", *arguments.split()]
            environment = os.environ | {"TMPDIR": self.conditions.disk}
            ran = subprocess.run(command, capture_output=True, text=True, env=environment)
            expect(not ran.returncode, ran.stderr.strip())
            lines = [json.loads(line) for line in ran.stdout.splitlines()]
            self.done[arguments] = {line.pop("step"): line for line in lines}
        return self.done[arguments]

    def row(self, title: str, result: str, target: str, is_met: bool, **figures: Sample) -> Row:
        return Row([title, result, target], is_met if self.shrink == 1 else None, figures)

    def within(self, title: str, step: Sample, seconds: int) -> Row:
        title, took = f"{step['minions']:,} {title}", step["seconds"]
        return self.row(title, duration(took), f"{seconds} s", took <= seconds, step=step)

    def ping(self) -> Iterator[Row]:
        step = self.load(10_000, "ping restart")["ping"]
        yield self.within("native minions answer `test.ping`", step, 1)
        peak = step["master_peak_mb"]
        yield self.row("The master's peak RSS with them", f"{peak:.0f} MB", "300 MB", peak < 300)

    def restart(self) -> Iterator[Row]:
        step = self.load(10_000, "ping restart")["restart"]
        yield self.within("native minions are back after a restart", step, 60)
        title = f"The slowest of {step['jobs_meanwhile']} jobs sent meanwhile"
        slowest = step["slowest_job_seconds"]
        yield self.row(title, duration(slowest), "5 s", step["jobs_meanwhile"] > 0 and slowest < 5)

    def salt_wire(self) -> Iterator[Row]:
        step = self.load(5000, "--salt-wire ping")["ping"]
        yield self.within("minions on Salt's wire answer `test.ping`", step, 2)

    def pillar(self) -> Iterator[Row]:
        for who, flag in [("native minions", ""), ("minions on Salt's wire", "--salt-wire")]:
            step = self.load(1000, f"{flag} --pillar-files=25 pillar")["pillar"]
            yield self.within(f"{who} fetch a pillar of 25 files", step, 5)

    def soak(self) -> Iterator[Row]:
        step = self.load(100, f"--jobs={100_000 // self.shrink} soak")["soak"]
        title = f"after a tenth and after all of {step['jobs']:,} jobs"
        warm, last = step["warm_rss_mb"], step["master_rss_mb"]
        result, is_flat = f"{warm:.1f} and {last:.1f} MB", last - warm < MOST_SOAK_MB
        yield self.row(f"The master's RSS {title}", result, "flat", is_flat, step=step)
        warm, last = step["warm_open_files"], step["open_files"]
        is_flat = last - warm <= MOST_SOAK_FILES
        yield self.row(f"Its open files {title}", f"{warm} and {last}", "flat", is_flat)

    def growth(self) -> Iterator[Row]:
        few, many = self.load(1000, "ping"), self.load(10_000, "ping restart")
        yield self.tenfold("minions, `test.ping`", few["ping"], many["ping"])
        few, many = (self.load(100, f"--pillar-files={files} pillar") for files in (25, 250))
        yield self.tenfold("pillar files", few["pillar"], many["pillar"])
        for name in ["compile-5000", "highstate-idle"]:
            sizes = (replace(self.conditions, with_salt=False, growth=times) for times in (1, 10))
            small, large = (workloads.measure(name, size)["sylvite"] for size in sizes)
            yield self.tenfold(f"states, `{name}`", small, large)

    def tenfold(self, what: str, small: Sample, large: Sample) -> Row:
        times = large["seconds"] / small["seconds"]
        title, is_met = f"Ten times the {what}", times <= MOST_GROWTH
        return self.row(
            title, f"{times:.1f}× the time", "about 10×", is_met, small=small, large=large
        )


PARTS: dict[str, Callable[[Scale], Iterator[Row]]] = {
    "scale-ping": Scale.ping,
    "scale-restart": Scale.restart,
    "scale-salt-wire": Scale.salt_wire,
    "scale-pillar": Scale.pillar,
    "scale-soak": Scale.soak,
    "scale-growth": Scale.growth,
}
