"""Live progress, on a real pseudo-terminal."""

import json
import re
import signal

from .harness import Fleet, check, equal, scenario, step
from .remote import (
    CHANGE,
    MARKS,
    after,
    by_minion,
    clear_marks,
    gather,
    remote,
    start,
    state,
    until,
)
from .terminal import Terminal

TREES = {
    "deploy.sls": by_minion(
        db1={"install": CHANGE, "migrate": until("go")},
        web1={"serve": after(remote("db1", "migrate"))},
    ),
    "local.sls": json.dumps({"one": CHANGE, "two\x1b[2J": until("go"), "three": until("never")}),
    "rollout.sls": json.dumps(
        {
            "deploy": state("salt.state", tgt="*", sls="deploy"),
            "verify": state("salt.function", name="test.ping", tgt="*", require=["deploy"]),
        }
    ),
}
MINIONS = (r"db1 +1/2 +migrate \(cmd.run\) +\d+s$", r"web1 +0/1 +serve waits for migrate on db1 ")
STEPS = (r"deploy \(salt.state\): 0/2 minions done", "verify waits for deploy", *MINIONS)


def finish(*terminals: Terminal) -> None:
    (MARKS / "go").touch()
    for terminal in terminals:
        equal(terminal.end(), 0)
        check("Summary for" in terminal.screen(), "the usual report follows")
        left = re.search("waits for|/2 (minions )?done", terminal.screen())
        check(not left, "nothing is left of the progress")
    clear_marks()


@scenario("salt-run", "salt-call")
def live_progress(fleet: Fleet) -> None:
    """salt, salt-run and salt-call show what runs and waits; jobs.follow attaches; Ctrl-C helps."""
    master = fleet.master(states=TREES)
    db1, web1 = fleet.minion("db1", master), fleet.minion("web1", master)
    gather(master, db1, web1)
    clear_marks()
    deploy = master.command("salt", "*", "state.apply", "deploy")
    rollout = master.command("salt-run", "state.orchestrate", "rollout")

    def follow(jid: str, **variables: str) -> Terminal:
        return Terminal(fleet, master.command("salt-run", "jobs.follow", jid), **variables)

    step("salt")
    terminal = Terminal(fleet, deploy)
    terminal.shows("^state.apply: 0/2 minions done", *MINIONS)
    finish(terminal)

    step("Ctrl-C names the job, and jobs.follow takes it up")
    terminal = Terminal(fleet, deploy)
    terminal.shows(*MINIONS)
    terminal.interrupt()
    equal(terminal.end(), 1)
    terminal.shows(
        "still running on db1, web1", r"salt -L db1,web1 saltutil.term_job \d+", *MINIONS
    )
    jid = re.findall(r"salt-run jobs.follow (\d+)", terminal.screen())[0]
    plain, dumb = follow(jid, NO_COLOR="1"), follow(jid, TERM="dumb", NO_COLOR="1")
    plain.shows(*MINIONS)
    finish(plain, dumb)
    check(not re.search(r"\x1b\[[\d;]*m", plain.written), "NO_COLOR has no colour")
    check("\x1b" not in dumb.written, "a dumb terminal gets no control sequences")
    equal(plain.screen(), dumb.screen())
    equal(plain.screen(), master.salt_run("jobs.follow", jid, quiet=True).out)

    step("a job that nobody watches sends nothing, until someone follows it")
    events = master.spawn("salt-run", "state.event", "salt/job/*")
    fleet.wait(
        "the bus is heard", lambda: master.salt("db1", "test.ping") and events.log.read_text()
    )
    jid = start(master, "*", "state.apply", "deploy")
    fleet.wait("db1 is summoned", lambda: "report_job" in events.log.read_text())
    check("/live/" not in events.log.read_text(), "no progress was sent")
    terminal = follow(jid)
    terminal.shows(*MINIONS)
    finish(terminal)
    events.stop()
    master.salt_run("jobs.follow", "20200101000000000000", code=1).says("has no job")

    step("an orchestration shows the states inside its steps")
    terminal = Terminal(fleet, rollout)
    terminal.shows("^state.orchestrate: 0/2 done", *STEPS)
    finish(terminal)

    terminal = Terminal(fleet, rollout)
    terminal.shows(*STEPS)
    terminal.interrupt()
    equal(terminal.end(), -signal.SIGINT)
    terminal.shows("0 of 2 steps had finished", r"resume=\d+", "still running on db1, web1")
    terminal = follow(re.findall(r"jobs.follow (\d+)", terminal.screen())[0])
    terminal.shows(*MINIONS)
    finish(terminal)

    step("so does one that was begun without a terminal")
    jid = master.salt_run("--async", "state.orchestrate", "rollout").err.split("/")[-1].strip()
    fleet.wait("it is known", lambda: jid in master.runner("jobs.list_jobs", quiet=True))
    first, second = follow(jid), follow(jid)
    first.shows(*STEPS)
    second.shows(*STEPS)
    first.interrupt()
    equal(first.end(), -signal.SIGINT)
    first.shows(f"salt-run state.soft_kill {jid}")
    finish(second)

    step("salt-call, on a narrow terminal")
    terminal = Terminal(fleet, web1.command("salt-call", "state.apply", "local"), columns=36)
    screen = terminal.shows("^state.apply: 1/3 done, 1 ch", r"two\?\[2J \(cmd.run\)")
    *log, heading, row = screen.splitlines()
    check(max(len(heading), len(row)) < 36, "the picture fits")
    equal([line[:6] for line in log], ["[INFO "] * 3)
    terminal.interrupt()
    equal(terminal.end(), -signal.SIGINT)
    terminal.shows("Interrupted: 1 of 3 had finished")
