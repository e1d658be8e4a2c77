"""No job is lost or run twice, and `salt` says why a minion is silent. These need Sylvite's."""

import os
import shutil
import signal
import threading

from .harness import (
    ROOT,
    Fleet,
    Master,
    Minion,
    Process,
    Result,
    check,
    equal,
    lines,
    run,
    scenario,
    step,
    write,
)
from .havoc import Site
from .lossy import DOWN, Relay

RAN = ROOT / "ran"
STATES = {
    "orch.sls": "all: {salt.state: [{tgt: '*'}, {sls: nothing}]}",
    "nothing.sls": "nothing: test.nop",
    "slow.sls": f"""
        first: test.succeed_with_changes
        second: test.fail_without_changes
        third: {{cmd.run: [name: 'echo third >> {RAN}; sleep 600']}}
    """,
    "restart.sls": f"""
        wait: {{cmd.run: [name: 'until [ -e {ROOT}/restarted ]; do sleep 0.1; done']}}
        {ROOT}/fetched: {{file.managed: [source: salt://slow.sls]}}
    """,
}


def work(name: str, gated: bool = False) -> list[str]:
    """A job that notes each of its runs. A gated one ends only once `<name>.go` exists."""
    wait = f"until [ -e {ROOT}/{name}.go ]; do sleep 0.1; done; " if gated else ""
    return ["cmd.run", f"echo {name} >> {RAN}; {wait}echo done {name}"]


def start(master: Master, *arguments: str) -> str:
    return master.salt("--async", *arguments).out.split()[-1]


def await_fate(fleet: Fleet, master: Master, jid: str, status: str) -> str:
    """For a job of one minion. Gives the comment."""

    def reached() -> list[dict]:
        return [it for it in master.runner("jobs.fates", jid).values() if it["status"] == status]

    return fleet.wait(f"the job is {status}", reached)[0]["comment"]


def background(command: list, name: str) -> Process:
    return Process(command, ROOT / f"{name}.log")


def outcome(process: Process, code: int) -> Result:
    result = Result(process.child.wait(120), process.log.read_text(), "")
    print(result.out)
    equal(result.code, code)
    return result


def salt_through(master: Master, relay: Relay, settings: str = "") -> list:
    """The start of a `salt` command whose requests go through the relay."""
    folder = ROOT / f"client-{relay.port}"
    write(folder / "master", (master.etc / "master").read_text())
    write(folder / "master.d/relay.conf", f"ret_port: {relay.port}\n{settings}")
    return [master.fleet.binaries.path("salt"), "-c", folder]


@scenario("salt-run", "salt-key")
def delivery(fleet: Fleet) -> None:
    """Jobs and returns outlast broken links, restarts and a full disk, or are accounted for."""
    site = Site(fleet, ["web1", "web2"], "gather_job_timeout: 1", states=STATES)
    for part in (publishing, broken_links, full_disk, absence, keeping, dying, large_returns):
        part(site)
    once = "unheard resent stored kept third".split()
    equal(lines(RAN), once)


def publishing(site: Site) -> None:
    fleet, master = site.fleet, site.master
    step("the reply is lost and the master restarts: the job is published once, and answered")
    relay = site.relay()
    relay.inspect = lambda piece: relay.swallow(DOWN) if b"unheard" in piece else None
    salt = background([*salt_through(master, relay), "web1", *work("unheard", gated=True)], "salt")
    fleet.wait("it runs", lambda: "unheard" in lines(RAN))
    with site.master_killed():
        (ROOT / "unheard.go").touch()
    (jid,) = master.runner("jobs.list_jobs", "search_function=cmd.run")
    await_fate(fleet, master, jid, "returned")
    relay.inspect = lambda _: None
    relay.mend()
    outcome(salt, 0).says("being asked again", "done unheard")

    step("a request that reaches the master after its sender has given up is void")
    relay, given_up = site.relay(), threading.Event()

    def hold_up(piece: bytes) -> None:
        if b"stale" in piece:
            given_up.wait()

    relay.inspect = hold_up
    impatient = salt_through(master, relay, "publish_timeout: 0.2")
    run(*impatient, "web1", *work("stale"), code=1).says("The master is not responding.")
    given_up.set()
    fleet.wait("it is refused", lambda: "had stopped waiting" in master.daemon.log.read_text())
    equal(list(master.runner("jobs.list_jobs", "search_function=cmd.run")), [jid])
    master.wait_for(*site.minions.values())


def broken_links(site: Site) -> None:
    fleet, master, relay = site.fleet, site.master, site.relays["web1"]
    step("a job that vanishes on the way is sent again while there is time, and else is not run")
    relay.swallow(DOWN)
    late, timely = (
        start(master, "-t0.1", "web1", *work("late")),
        start(master, "web1", *work("resent")),
    )
    fleet.wait(
        "the first one's time is up",
        lambda: "sent again" not in await_fate(fleet, master, late, "unconfirmed"),
    )
    relay.mend()
    await_fate(fleet, master, timely, "returned")
    check("never reached" in await_fate(fleet, master, late, "not_run"), "the cause is named")


def full_disk(site: Site) -> None:
    fleet, master = site.fleet, site.master
    step("a return that the master cannot store stays on the minion until it can")
    jid = start(master, "web1", *work("stored", gated=True))
    await_fate(fleet, master, jid, "running")
    spooled = site.minions["web1"].root / "var/cache/salt/minion/returns" / jid
    with site.disk_filled():
        master.salt("web1", *work("unrecorded"), code=1).says("as it cannot be recorded")
        (ROOT / "stored.go").touch()
        log = site.minions["web1"].daemon.log
        fleet.wait("it is refused twice", lambda: "cannot store them" in log.read_text())
        check(spooled.exists(), "the return is on the minion's disk")
    await_fate(fleet, master, jid, "returned")
    equal(master.runner("jobs.lookup_jid", jid), {"web1": "done stored"})
    fleet.wait("the minion lets go of it", lambda: not spooled.exists())


def stop(site: Site, minion: Minion) -> None:
    """Stops a minion, and waits until the master knows."""
    jid = start(site.master, minion.id, "test.ping")
    await_fate(site.fleet, site.master, jid, "returned")
    minion.daemon.stop()
    site.fleet.wait(
        "it is away", lambda: not site.master.runner("jobs.fates", jid)[minion.id]["connected"]
    )


def absence(site: Site) -> None:
    step("a minion that is away is named in every mode, and never waited for")
    stop(site, site.minions["web2"])
    for mode in ([], ["--batch=1"], ["--subset=2"]):
        for way in ([], ["--static"], ["--async"]):
            printed = site.master.salt("-t3600", *mode, *way, "*", "test.ping", code=1)
            printed.says("web2", "[Not connected] since 20", "The job was not run.")
    site.master.salt("-t3600", "--subset=1", "*", "test.ping")
    site.master.salt("--async", "-L", "web1,nobody", "test.ping", code=1).says("Minion nobody: ")
    site.master.salt_cp("-t3600", "*", RAN, ROOT / "copy", code=1).says("[Not connected]")
    steps = site.master.salt_run("-t3600", "state.orchestrate", "orch", code=1)
    steps.says("Run failed on minions: web2")


def keeping(site: Site) -> None:
    fleet, master, web2 = site.fleet, site.master, site.minions["web2"]
    step("a job is kept across a restart of the master, and another expires")
    waited = master.salt(
        "-t3600", "--show-jid", "--deliver-within=10m", "web2", *work("kept"), code=1
    )
    kept = waited.says("The job is kept for it until 20").out.split()[1]
    brief = start(master, "--deliver-within=0.2s", "web2", *work("expired"))
    master.salt("--deliver-within=31d", "web2", "test.ping", code=1).says("at most 30 days")
    check("expired at" in await_fate(fleet, master, brief, "not_run"), "the expiry is on record")
    with site.master_killed():
        web2.daemon.start()
    await_fate(fleet, master, kept, "returned")

    step("a key that is deleted gets nothing, even when it is accepted again")
    stop(site, web2)
    deleted = start(master, "--deliver-within=10m", "web2", *work("deleted"))
    master.salt_key("-y", "-d", "web2")
    check("key has gone" in await_fate(fleet, master, deleted, "not_run"), "the cause is named")
    web2.daemon.start()
    master.wait_for(web2)

    step("nor does one that is replaced while the master is down")
    stop(site, web2)
    replaced = start(master, "--deliver-within=10m", "web2", *work("replaced"))
    with site.master_killed():
        others = site.minions["web1"].etc / "pki/minion"
        shutil.copytree(others, web2.etc / "pki/minion", dirs_exist_ok=True)
        shutil.copy(others / "minion.pub", master.etc / "pki/master/minions/web2")
        web2.daemon.start()
    master.wait_for(*site.minions.values())
    await_fate(fleet, master, replaced, "not_run")


def dying(site: Site) -> None:
    fleet, master, web1 = site.fleet, site.master, site.minions["web1"]
    step("a state run that dies is reported with the states that it had finished")
    salt = background(master.command("salt", "web1", "state.apply", "slow"), "slow")
    fleet.wait("the third state runs", lambda: "third" in lines(RAN))
    (job,) = master.ask("web1", "saltutil.running")["web1"]
    os.killpg(job["pid"], signal.SIGKILL)
    outcome(salt, 1).says("ended by signal 9", "changed: test.succeed_with_changes first")
    finished = await_fate(fleet, master, job["jid"], "interrupted").splitlines()[2:]
    equal([line.split()[-1] for line in finished], ["first", "second"])

    step("one whose minion restarts is waited for")
    patient = salt_through(master, site.relay(), "gather_job_timeout: 60")
    salt = background([*patient, "-v", "-t0.2", "web1", "state.apply", "restart"], "restart")
    fleet.wait("it is at work", lambda: "still running on web1" in salt.log.read_text())
    web1.daemon.kill()
    web1.daemon.start()
    master.wait_for(web1)
    (ROOT / "restarted").touch()
    outcome(salt, 0).says("Succeeded: 2 (changed=2)")


def large_returns(site: Site) -> None:
    step("a return of 65 MiB arrives whole, and one past the limit fails")
    large, size = ROOT / "large", 65 << 20
    large.write_bytes(b"x" * size)
    printed = site.master.salt("--out=newline_values_only", "web1", "file.read", large, quiet=True)
    check(printed.out == "x" * size + "\n", "nothing is missing")
    large.write_bytes(b"x" * (120 << 20))
    site.master.salt("web1", "file.read", large, code=1).says("and the limit is 125829120.")
