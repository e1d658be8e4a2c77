"""A tree of masters in which links, syndics and masters fail."""

from pathlib import Path

from .harness import ROOT, Fleet, Master, Process, check, equal, lines, scenario, step

RETURNS = "var/cache/salt/master/syndic/*/returns/*"


def syndic_of(fleet: Fleet, master: Master) -> Process:
    return next(it for it in fleet.processes if it.log == master.root / "salt-syndic.log")


def start_job(top: Master, name: str) -> tuple[str, Path]:
    """Starts a job that answers `name` once the file that this returns exists."""
    started, gate = ROOT / f"{name}.started", ROOT / f"{name}.go"
    script = f"touch {started}; until test -e {gate}; do sleep 0.05; done; echo {name}"
    jid = top.salt("--async", "minion1", "cmd.run", script).out.split()[-1]
    top.fleet.wait("the job has begun", started.exists)
    return jid, gate


def wait_for_return(master: Master, jid: str, name: str) -> None:
    kept = {"minion1": name}
    master.fleet.wait("the return is kept", lambda: master.runner("jobs.lookup_jid", jid) == kept)


def restart(master: Master) -> None:
    master.daemon.start()
    master.wait_until_listening()


@scenario("salt-syndic", "salt-run", "salt-call")
def tiers_outages(fleet: Fleet) -> None:
    """No return is lost or delivered twice when a syndic or a master dies."""
    top = fleet.master("top", config="order_masters: True")
    peers = "syndic_forward: [peer, mine]\npeer: {'.*': [test.ping]}"
    lower = fleet.syndic("lower", top, config=peers)
    minion1, syndic = fleet.minion("minion1", lower), syndic_of(fleet, lower)
    top.wait_for(minion1)

    step("a syndic that is killed in mid-job fetches the return afterwards")
    first, gate = start_job(top, "first")
    syndic.kill()
    gate.touch()
    wait_for_return(lower, first, "first")
    top.salt("minion1", "test.ping", code=1).says("[Not connected]", "Its syndic is away")
    equal(top.runner("manage.syndics")["lower"]["connected"], False)
    syndic.start()
    wait_for_return(top, first, "first")

    step("while the top is down the lower master works, and returns wait on disk")
    second, gate = start_job(top, "second")
    top.daemon.kill()
    gate.touch()
    own = lower.salt("--async", "minion1", "test.echo", "own").out.split()[-1]
    wait_for_return(lower, second, "second")
    wait_for_return(lower, own, "own")
    asked = minion1.salt_call("--out=json", "publish.publish", "*", "test.ping")
    equal(asked.says("only this master's minions").json(), {"local": {"minion1": True}})
    fleet.wait("the spool has them", lambda: any(lower.root.glob(RETURNS)))
    syndic.stop()
    restart(top)
    equal(top.salt("--preview-target", "*").out.split(), ["-", "minion1"])
    syndic.start()
    wait_for_return(top, second, "second")
    wait_for_return(top, own, "own")
    fleet.wait("the spool is empty", lambda: not any(lower.root.glob(RETURNS)))

    step("past its bound the spool takes no more, and the lower master's store stands in")
    syndic.stop()
    (lower.etc / "master.d/spool.conf").write_text("syndic_spool_megabytes: 0")
    syndic.start()
    top.wait_for(minion1)
    third, gate = start_job(top, "third")
    top.daemon.kill()
    gate.touch()
    fleet.wait("it says so", lambda: "reached syndic_spool_megabytes" in syndic.log.read_text())
    check(not any(lower.root.glob(RETURNS)), "nothing is spooled")
    restart(top)
    wait_for_return(top, third, "third")
    announced = [line.split()[-1] for line in lines(top.daemon.log) if "Got return from" in line]
    equal([announced.count(jid) for jid in (first, second, own, third)], [1, 1, 1, 1])

    step("a dead minion or lower master is named without a wait")
    minion1.daemon.kill()
    fleet.wait("the top knows", lambda: top.salt_run("manage.not_present").out.count("minion1"))
    top.salt("-t600", "*", "test.ping", code=1).says("minion1:", "[Not connected]")
    minion1.daemon.start()
    top.wait_for(minion1)
    lower.daemon.kill()
    top.salt("-t600", "*", "test.ping", code=1).says("minion1:", "not run under lower")
    restart(lower)
    top.wait_for(minion1)
