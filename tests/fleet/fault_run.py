"""Sends numbered jobs into a fleet while its parts fail, and then accounts for every one.

Each job appends its number to a file of its minion's as it begins, which shows how often it ran.
"""

import random
import re
import subprocess
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from .harness import ENVIRONMENT, PATIENCE, ROOT, Fleet, Result, check, equal, lines, scenario, step
from .havoc import Havoc, Site

MASTER_CONFIG = "log_level: warning\ngather_job_timeout: 1\nloop_interval: 60"
SENDERS = 6
# The sender is told for certain that nothing was published, and tries again as an operator would.
REFUSALS = ("Nothing was sent to", "Nothing listens on", "as it cannot be recorded")
RUNS_ALLOWED = {"returned": {1}, "not_run": {0}, "interrupted": {0, 1}}


@dataclass
class Job:
    number: int
    minions: list[str]
    flags: list[str]
    seconds: float
    # What `salt` made of it.
    told: Result | None = None

    def arguments(self) -> list[str]:
        pause = f"sleep {self.seconds}; " if self.seconds else ""
        file = f"{ROOT}/ran/{{{{ opts.id }}}}"
        work = f"echo {self.number} >> {file}; {pause}echo job {self.number}"
        target = ["-L", ",".join(self.minions)]
        return ["-t1", "--out=json", *self.flags, *target, "cmd.run", work, "template=jinja"]


class FaultRun:
    def __init__(self, fleet: Fleet, seed: int, minions: int) -> None:
        (ROOT / "ran").mkdir(parents=True)
        self.site = Site(fleet, [f"m{number:02}" for number in range(minions)], MASTER_CONFIG)
        self.random = random.Random(f"jobs {seed}")
        self.jobs: list[Job] = []
        self.refused: list[str] = []
        self.havoc = Havoc(self.site, seed, lambda: len(self.refused))
        self.figures: Counter[str] = Counter()

    def new_job(self) -> Job:
        """Half of the jobs are for the minions that are being broken."""
        choose, names = self.random, list(self.site.minions)
        first = choose.choice(choose.choice([self.havoc.victims, names]))
        others = choose.sample(names, 2) if choose.random() < 0.05 else []
        flags = ["--async"] if choose.random() < 0.9 else []
        flags += choose.choices([[], ["--deliver-within=1h"], ["--deliver-within=1s"]], [7, 2, 1])[
            0
        ]
        seconds = choose.choice([0, 0, 0.3, 1.5])
        self.jobs.append(Job(len(self.jobs), sorted({first, *others}), flags, seconds))
        return self.jobs[-1]

    def send(self, job: Job) -> None:
        command, deadline = self.site.master.command("salt", *job.arguments()), time.monotonic()
        while time.monotonic() < deadline + PATIENCE:
            done = subprocess.run(
                command, env=ENVIRONMENT, capture_output=True, text=True, timeout=PATIENCE
            )
            job.told = Result(done.returncode, done.stdout, done.stderr)
            # An error is printed as a bare text, and minions' answers as objects.
            if not (done.stdout.startswith('"') and any(it in done.stdout for it in REFUSALS)):
                return
            self.refused.append(done.stdout)
            time.sleep(0.3)

    def send_all(self, count: int, per_fault: int) -> None:
        """Each fault strikes when a third of its share of the jobs has been sent."""
        faults, sending = self.havoc.faults(), []
        with ThreadPoolExecutor(SENDERS) as senders, ThreadPoolExecutor(1) as wrecker:
            while len(self.jobs) < count:
                fault, share = next(faults), min(per_fault, count - len(self.jobs))
                for index in range(share):
                    sending = self.once_there_is_room(sending)
                    sending.append(senders.submit(self.send, self.new_job()))
                    if index == share // 3:
                        striking = wrecker.submit(fault)
                    time.sleep(1.2 / per_fault)
                striking.result()
                self.figures[f"fault: {fault.__name__.replace('_', ' ')}"] += 1
                print(f"{len(self.jobs)} jobs sent; {fault.__name__}", flush=True)
            for future in sending:
                future.result()

    def once_there_is_room(self, sending: list[Future]) -> list[Future]:
        while len(sending) >= SENDERS:
            for future in [future for future in sending if future.done()]:
                sending.remove(future)
                future.result()
            time.sleep(0.01)
        self.site.fleet.check_daemons()
        return sending

    def settled_fates(self) -> dict[str, dict]:
        """{jid: {minion: fate}} for all that did not return a result, once that is final."""
        found: dict[str, dict] = {}

        def is_settled() -> bool:
            found.clear()
            found.update(self.runner("jobs.unfinished"))
            statuses = [fate["status"] for fates in found.values() for fate in fates.values()]
            pending = Counter(status for status in statuses if status not in RUNS_ALLOWED)
            print(f"still open: {dict(pending)}", flush=True)
            return not pending

        self.site.fleet.wait("every job has come to an end", is_settled)
        return found

    def runner(self, name: str) -> dict:
        return self.site.master.runner(name, "search_function=cmd.run", quiet=True)

    def published(self) -> dict[int, str]:
        """The id of each job in the master's history, by number."""
        jids: dict[int, str] = {}
        for jid, job in self.runner("jobs.list_jobs").items():
            number = int(job["Arguments"][0].split()[1])
            check(number not in jids, f"job {number} was published only once")
            jids[number] = jid
        return jids

    def audit(self) -> None:
        fates, jids = self.settled_fates(), self.published()
        runs = {name: Counter(map(int, lines(ROOT / "ran" / name))) for name in self.site.minions}
        for job in self.jobs:
            check(job.number in jids, f"{job} is in the history")
            statuses = {}
            for minion in job.minions:
                fate = fates.get(jids[job.number], {}).get(minion, {"status": "returned"})
                statuses[minion], ran = fate["status"], runs[minion].pop(job.number, 0)
                check(
                    ran in RUNS_ALLOWED[fate["status"]], f"{job} fits {fate}, but ran {ran} times"
                )
                self.figures[f"delivery: {fate['status']}"] += 1
                if "comment" in fate:
                    reason = re.sub(r"^\[Not conn.*?\. | at [-\d :]+UTC", "", fate["comment"])
                    self.figures[f"reason: {reason}"] += 1
            check_what_was_told(job, jids[job.number], statuses)
        equal([name for name, left in runs.items() if left], [])
        self.check_sample(fates, jids)

    def check_sample(self, fates: dict[str, dict], jids: dict[int, str]) -> None:
        """A job that is not listed as unfinished does have its result in the history."""
        whole = [job for job in self.jobs if jids[job.number] not in fates]
        for job in self.random.sample(whole, min(len(whole), 1 + len(whole) // 50)):
            stored = self.site.master.runner("jobs.lookup_jid", jids[job.number], quiet=True)
            equal(stored, dict.fromkeys(job.minions, f"job {job.number}"))

    def report(self) -> None:
        told = [job.told.err for job in self.jobs if job.told]
        self.figures["jobs"] = len(self.jobs)
        self.figures["requests refused, and made again"] = len(self.refused)
        self.figures["requests sent again"] = sum("being asked again" in it for it in told)
        unstored = sum("cannot be stored" in it for it in lines(self.site.master.daemon.log))
        self.figures["returns that the full disk refused"] = unstored
        for name, count in sorted(self.figures.items()):
            print(f"{count:7} {name}")


def check_what_was_told(job: Job, jid: str, statuses: dict[str, str]) -> None:
    """`salt` may know less than the history does in the end, but nothing else."""
    assert job.told is not None
    result = f"job {job.number}"
    if "--async" in job.flags:
        equal(job.told.out.split()[-1], jid)
        given_up = re.findall(r"^Minion (\w+): .*was not run", job.told.err, re.MULTILINE)
        answers, failed = dict.fromkeys(given_up, "was not run"), bool(given_up)
    else:
        answers = job.told.json()
        equal(sorted(answers), job.minions)
        failed = set(answers.values()) != {result}
    check(bool(job.told.code) == failed, f"the exit code fits {job}")
    claims = {"was not run": "not_run", "was interrupted": "interrupted", result: "returned"}
    for minion, answer in answers.items():
        claimed = {status for words, status in claims.items() if words in answer}
        check(claimed <= {statuses[minion]}, f"{job} ended as it was told, not as {statuses}")


def fault_run(fleet: Fleet, seed: int, jobs: int, minions: int, per_fault: int) -> None:
    step(f"seed {seed}: {jobs} jobs for {minions} minions, and a fault for every {per_fault}")
    run = FaultRun(fleet, seed, minions)
    started = time.monotonic()
    run.send_all(jobs, per_fault)
    step(f"all are sent after {time.monotonic() - started:.0f}s, and every fault is mended")
    run.audit()
    run.report()


@scenario("salt-run")
def faults(fleet: Fleet) -> None:
    """Under each kind of fault, every job returns once or is reported; none runs twice."""
    fault_run(fleet, seed=1, jobs=160, minions=4, per_fault=20)
