"""Native mode: who gets a job, who is let in, and what becomes of connections."""

import shutil
import signal

from .harness import ROOT, Fleet, Master, Minion, Node, check, equal, lines, scenario, step, write
from .relay import Relay

PILLAR = {"top.sls": "base: {'web*': [web]}", "web.sls": "tier: front"}
QUICK = "acceptance_wait_time: 0.3\nrecon_default: 100\nrecon_max: 500\n"
BULK = "x" * 20_000
IN_NATIVE_MODE = "in native mode"
ON_SALTS_WIRE = "on Salt's wire"


def mentions(node: Node, text: str) -> int:
    return sum(text in line for line in lines(node.daemon.log))


def wait_for_log(node: Node, text: str, times: int = 1) -> None:
    node.fleet.wait(f"{node.name} logs {text!r}", lambda: mentions(node, text) >= times)


def wait_until_ready(*minions: Minion) -> None:
    for minion in minions:
        wait_for_log(minion, "Minion is ready")


def present(master: Master) -> str:
    return " ".join(master.salt_run("--out=newline_values_only", "manage.present").out.split())


def restart(node: Node, role: str, config: str) -> None:
    node.daemon.stop()
    write(node.etc / f"{role}.d/scenario.conf", config)
    node.daemon.start()


def through(relay: Relay) -> str:
    return f"{QUICK}master_port: {relay.port}\n"


def held_job(master: Master, minion: Minion, name: str) -> str:
    """Starts a job that ends when the file `name` is made, and returns its id."""
    work = f"touch {ROOT}/{name}.began; until [ -e {ROOT}/{name} ]; do sleep 0.1; done; echo {name}"
    jid = master.salt("--async", minion.id, "cmd.run", work).out.split()[-1]
    master.fleet.wait("the job begins", (ROOT / f"{name}.began").exists)
    return jid


@scenario("salt-call", "salt-key", "salt-run")
def native_targets(fleet: Fleet) -> None:
    """A job reaches its targets and nobody else, and a deleted key ends everything at once."""
    master = fleet.master(pillar=PILLAR, config="nodegroups: {front: 'G@role:web'}")
    to_db1, broadcasts = Relay(master.ret_port), Relay(master.publish_port)
    web1 = fleet.minion("web1", master, config=QUICK, grains={"role": "web"})
    db1 = fleet.minion("db1", master, config=through(to_db1), grains={"role": "db"})
    old = fleet.minion("old", master, config=f"native: False\npublish_port: {broadcasts.port}")
    wait_until_ready(web1, db1, old)
    equal([mentions(minion, IN_NATIVE_MODE) for minion in (web1, db1, old)], [1, 1, 0])

    def overheard(expected: str, *target: str) -> list[bool]:
        """Whether the job's bytes went to db1, and whether they were broadcast."""
        before = [to_db1.received, broadcasts.received]
        answers = master.ask(*target, "test.ping", f"--metadata={{bulk: {BULK}}}")
        equal(sorted(answers), expected.split())
        master.ask("*", "test.ping")  # it comes behind anything that they were sent
        after = [to_db1.received, broadcasts.received]
        return [now - then > len(BULK) for then, now in zip(before, after, strict=True)]

    step("a job is broadcast only if a minion on Salt's wire may match")
    equal(overheard("db1 old web1", "*"), [True, True])
    equal(overheard("web1", "web*"), [False, False])
    equal(overheard("web1", "-C", "web* and I@tier:front"), [False, False])
    equal(overheard("web1", "-G", "role:web"), [False, True])
    equal(overheard("web1", "-N", "front")[0], False)
    equal(overheard("old", "old"), [False, True])
    equal(sorted(master.ask("-S", "127.0.0.0/8", "test.ping")), ["db1", "old", "web1"])

    step("a changed grain counts from the next job")
    master.ask("db1", "grains.setval", "site", "lyon")
    equal(master.ask("-G", "site:lyon", "test.ping"), {"db1": True})

    step("the master fetches grains and pillar that it has forgotten")
    master.salt_run("cache.clear_all", "*1")
    equal(overheard("web1", "-C", "G@role:web and I@tier:front")[0], False)

    step("a job needs no sign-in, and salt-call does not take the daemon's place")
    equal(master.ask("web1", "cmd.run", "echo job"), {"web1": "job"})
    equal(mentions(master, "Sign-in from web1"), 1)
    equal(web1.call("match.pillar", "tier:front"), True)
    equal(master.ask("web1", "test.ping"), {"web1": True})
    equal(mentions(web1, IN_NATIVE_MODE), 1)

    step("minions on one address are told apart")
    equal(present(master), "db1 old web1")
    db1.daemon.stop()
    wait_for_log(master, "The minion db1 has gone")
    equal(present(master), "old web1")

    step("one that is away, and that the master cannot judge, is named")
    master.salt_run("cache.clear_all", "db1")
    master.salt("-G", "role:web", "test.ping", code=None).says("web1:\n    True", "db1:")

    step("one on Salt's wire learns of its rejection from a job that is not for it")
    old.daemon.may_exit = True
    master.salt_key("-y", "-r", "old", "--include-accepted")
    equal(master.ask("web1", "test.ping"), {"web1": True})
    wait_for_log(old, "has rejected this minion's public key")

    step("a rejected key cuts off the daemon and its running job")
    jid = held_job(master, web1, "late")
    web1.daemon.may_exit = True
    master.salt_key("-y", "-r", "web1", "--include-accepted")
    equal(present(master), "")
    (ROOT / "late").touch()
    wait_for_log(web1, "no longer accepts this minion's key")
    wait_for_log(web1, f"The return of job {jid} will be sent later")
    equal(mentions(master, f"Got return from web1 for job {jid}"), 0)
    check(not (master.etc / "pki/master/minions_native/web1").exists(), "its mark has gone")


@scenario("salt-call")
def native_without_cache(fleet: Fleet) -> None:
    """Grain targets work without minion_data_cache, and for a minion with local pillar."""
    settings = "minion_data_cache: False\nmax_minions: 2"
    master = fleet.master(pillar=PILLAR, config=settings)
    web1 = fleet.minion("web1", master, config=QUICK, grains={"role": "web"})
    db1 = fleet.minion("db1", master, config=f"{QUICK}file_client: local", grains={"role": "db"})

    step("a job that is sent as soon as they are connected is not missed")
    wait_for_log(master, "has connected in native mode", times=2)
    equal(master.ask("-G", "role:db", "test.ping"), {"db1": True})
    equal(master.ask("-I", "tier:front", "test.ping"), {"web1": True})

    step("nor one after the master has restarted, and knows nothing")
    wait_until_ready(web1, db1)
    master.daemon.kill()
    master.daemon.start()
    wait_for_log(master, "has connected in native mode", times=4)
    equal(master.ask("-C", "not G@role:db", "test.ping"), {"web1": True})

    step("max_minions counts those that are connected now")
    third = fleet.minion("third", master, config=QUICK)
    wait_for_log(third, "has reached its max_minions")
    db1.daemon.stop()
    wait_until_ready(third)

    step("status.master sees the daemon's connection, and not its own")
    equal(third.call("status.master", "127.0.0.1"), True)
    for minion in (web1, third):
        minion.daemon.stop()
    equal(third.call("status.master", "127.0.0.1"), False)

    step("a minion that revokes its own key hears that it has")
    equal(third.call("saltutil.revoke_auth"), True)
    # The key itself may be back: salt-call signs in again to return, and auto_accept is on.
    check(not (master.etc / "pki/master/minions_native/third").exists(), "its mark went with it")


@scenario("salt-call")
def native_downgrade(fleet: Fleet) -> None:
    """Nobody gets from native mode to Salt's wire without an operator."""
    master = fleet.master()
    relay = Relay(master.ret_port)
    relay.rewrite = lambda data: data.replace(b"\xa7sylvite", b"\xa7nothing")
    web1 = fleet.minion("web1", master, config=through(relay))
    mark = master.etc / "pki/master/minions_native/web1"

    step("a minion whose offer is stripped on the way refuses the master's answer")
    wait_for_log(web1, "did not get this minion's offer")
    equal(mentions(web1, "Connected to the master"), 0)
    check(not (web1.etc / "pki/minion/minion_master.pub").exists(), "it has stored no key")
    stripping, relay.rewrite = relay.rewrite, bytes
    wait_until_ready(web1)
    equal(mentions(web1, IN_NATIVE_MODE), 1)

    step("once the key has gone native the master refuses too, even after a restart")
    relay.rewrite = stripping
    master.daemon.kill()
    master.daemon.start()
    for node in (master, web1):
        wait_for_log(node, f"To allow that, remove {mark} on the master.")

    step("removing the mark lets a minion on Salt's wire in")
    restart(web1, "minion", f"{QUICK}native: False")
    web1.salt_call("test.ping", code=1).says(f"remove {mark}")
    mark.unlink()
    wait_for_log(web1, ON_SALTS_WIRE)
    equal(master.ask("web1", "test.ping"), {"web1": True})

    step("require_native on the master")
    restart(master, "master", "require_native: True")
    wait_for_log(web1, "the master has require_native")

    step("require_native on the minion")
    restart(master, "master", "native: False")
    restart(web1, "minion", f"{QUICK}require_native: True")
    wait_for_log(web1, "this minion has require_native")
    write(web1.etc / "minion.d/zz.conf", "native: False")
    web1.salt_call("test.ping", code=None).says("cannot be met with 'native: False'")


@scenario("salt-run")
def native_connections(fleet: Fleet) -> None:
    """Two hosts with one key, dead connections, and restarts under a running job."""
    master = fleet.master(config="native_heartbeat: 0")
    relay = Relay(master.ret_port)
    patient = f"{through(relay)}native_heartbeat: 0\n"
    web1 = fleet.minion("web1", master, config=patient, grains={"host": "first"})
    wait_until_ready(web1)

    step("a second host with the same key is turned away")
    shutil.copytree(web1.etc / "pki", ROOT / "twin/etc/salt/pki")
    twin = fleet.minion("web1", master, name="twin", config=QUICK, grains={"host": "second"})
    wait_for_log(twin, "has the same id and key")
    equal(master.ask("web1", "grains.get", "host"), {"web1": "first"})

    step("until the first stops answering, though its connection is still open")
    relay.lose_connections()
    wait_until_ready(twin)
    equal(master.ask("web1", "grains.get", "host"), {"web1": "second"})
    twin.daemon.stop()

    step("a job returns though its daemon and its master have both restarted")
    restart(web1, "minion", f"{through(relay)}native_heartbeat: 1")
    wait_for_log(web1, "Minion is ready", times=2)
    jid = held_job(master, web1, "survivor")
    web1.daemon.stop()
    restart(master, "master", "native_heartbeat: 1")
    master.wait_until_listening()
    (ROOT / "survivor").touch()
    wait_for_log(master, f"Got return from web1 for job {jid}")
    equal(master.runner("jobs.lookup_jid", jid), {"web1": "survivor"})

    step("heartbeats find a dead connection from the minion's end")
    web1.daemon.start()
    wait_for_log(web1, "Minion is ready", times=3)
    connections = mentions(web1, IN_NATIVE_MODE)
    relay.lose_connections()
    wait_for_log(web1, IN_NATIVE_MODE, times=connections + 1)
    master.wait_for(web1)

    step("and from the master's")
    web1.daemon.child.send_signal(signal.SIGSTOP)
    fleet.wait("web1 is absent", lambda: present(master) == "")
    web1.daemon.child.send_signal(signal.SIGCONT)
    master.wait_for(web1)
