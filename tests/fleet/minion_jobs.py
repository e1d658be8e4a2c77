"""What becomes of a job when its process, its minion or its master goes away, and who may run one.

Salt's own minion loses some of these returns, so these scenarios are for Sylvite's.
"""

import os
import signal
import socket
from pathlib import Path

from .harness import ENVIRONMENT, ROOT, Fleet, Master, check, equal, lines, run, scenario, step


def start_gated(fleet: Fleet, master: Master, name: str) -> str:
    """Starts a job on web1 that answers `name` once the file `<name>.go` exists."""
    work = f"echo >> {ROOT}/{name}; until [ -e {ROOT}/{name}.go ]; do sleep 0.1; done; echo {name}"
    jid = master.salt("--async", "web1", "cmd.run", work).out.split()[-1]
    fleet.wait(f"{name} starts", (ROOT / name).exists)
    return jid


def result_of(fleet: Fleet, master: Master, jid: str) -> str:
    return fleet.wait("it returns", lambda: master.runner("jobs.lookup_jid", jid).get("web1"))


@scenario("salt-run")
def minion_returns(fleet: Fleet) -> None:
    """A return outlasts restarts of the minion and the master, and a job that dies is reported."""
    master = fleet.master()
    web1 = fleet.minion("web1", master)
    master.wait_for(web1)
    spool = web1.root / "var/cache/salt/minion/returns"

    def pid_of(jid: str) -> int:
        return master.ask("web1", "saltutil.find_job", jid)["web1"]["pid"]

    step("a job runs on, and can be found, across a restart of its minion")
    jid = start_gated(fleet, master, "survivor")
    pid = pid_of(jid)
    web1.daemon.stop()
    equal(web1.daemon.child.returncode, 0)
    web1.daemon.start()
    master.wait_for(web1)
    equal(pid_of(jid), pid)
    (ROOT / "survivor.go").touch()
    equal(result_of(fleet, master, jid), "survivor")

    step("a job whose process is killed says so")
    jid = start_gated(fleet, master, "victim")
    os.killpg(pid_of(jid), signal.SIGKILL)
    check("ended by signal 9" in result_of(fleet, master, jid), "the signal is named")

    step("with both daemons gone, one job ends and one dies; both are reported later")
    ends, dies = start_gated(fleet, master, "patient"), start_gated(fleet, master, "lost")
    pid = pid_of(dies)
    web1.daemon.kill()
    master.daemon.stop()
    os.killpg(pid, signal.SIGKILL)
    (ROOT / "patient.go").touch()
    fleet.wait("the return is on disk", (spool / ends).exists)
    web1.daemon.start()
    master.daemon.start()
    master.wait_until_listening()
    master.wait_for(web1)
    equal(result_of(fleet, master, ends), "patient")
    check("interrupted" in result_of(fleet, master, dies), "the dead job is reported")
    fleet.wait("the spool is empty", lambda: not any(spool.iterdir()))
    equal([len(lines(ROOT / name)) for name in ("survivor", "patient", "lost")], [1, 1, 1])


@scenario("salt-call", "salt-run")
def minion_functions(fleet: Fleet) -> None:
    """Refreshes, compound jobs, pushed files, startup states, blackout and disabled modules."""
    master = fleet.master(
        config="file_recv: True",
        states={
            "boot.sls": f"{ROOT}/booted: {{file.managed: [replace: False]}}",
            "big": "0123456789" * 300_000,
        },
        pillar={"top.sls": "base: {'*': [data]}", "data.sls": "colour: red"},
    )
    config = """
        startup_states: sls
        sls_list: [boot]
        disable_modules: [test.sleep]
        process_count_max: 1
    """
    web1 = fleet.minion("web1", master, config=config)
    master.wait_for(web1)

    def ask(*arguments: str, code: int = 0) -> object:
        return master.ask("web1", *arguments, code=code)["web1"]

    step("startup states are applied")
    fleet.wait("the file is made", (ROOT / "booted").exists)

    step("a refresh has taken effect by the time it returns")
    ask("grains.setval", "role", "cache")
    equal(master.ask("-G", "role:cache", "test.ping"), {"web1": True})
    (master.root / "pillar/data.sls").write_text("colour: blue")
    equal(ask("match.pillar", "colour:red"), True)
    equal(ask("saltutil.refresh_pillar"), True)
    equal(ask("match.pillar", "colour:blue"), True)

    step("the environment can be changed for later jobs")
    ask("environ.setenv", "{FLEET: yes-please}", "update_minion=True")
    equal(ask("environ.get", "FLEET"), "yes-please")

    step("a compound job answers by function")
    equal(ask("test.ping,cmd.run", ",", "echo hi"), {"test.ping": True, "cmd.run": "hi"})

    step("a damaged copy in the cache is replaced, and files go up whole")
    cached = Path(str(ask("cp.cache_file", "salt://big")))
    cached.write_text("damaged")
    ask("cp.cache_file", "salt://big")
    equal(ask("cp.push", str(cached), "upload_path=/up/big"), True)
    pushed = master.root / "var/cache/salt/master/minions/web1/files/up/big"
    check(pushed.read_bytes() == (master.root / "states/big").read_bytes(), "the copies are equal")

    step("jobs over process_count_max wait their turn")
    start_gated(fleet, master, "first")
    second = master.salt("--async", "web1", "cmd.run", "echo second").out.split()[-1]
    equal(master.ask("web1", "saltutil.find_job", second)["web1"]["queued"], True)
    (ROOT / "first.go").touch()
    equal(result_of(fleet, master, second), "second")

    step("what cannot be done is named")
    check("disable_modules" in str(ask("test.sleep", "0", code=1)), "the setting is named")

    step("a blackout lets through only what it lists")
    blackout = "minion_blackout: True\nminion_blackout_whitelist: [test.ping]"
    (master.root / "pillar/data.sls").write_text(blackout)
    ask("saltutil.refresh_pillar")
    check("blackout mode" in str(ask("cmd.run", f"touch {ROOT}/dark", code=1)), "it is refused")
    check("blackout mode" in str(ask("test.echo", "x", code=1)), "so is an inline function")
    equal((ask("test.ping"), (ROOT / "dark").exists()), (True, False))


@scenario("salt-call")
def minion_service(fleet: Fleet) -> None:
    """The daemon goes into the background, runs once, drops root and tells systemd its state."""
    master = fleet.master()
    web1 = fleet.minion("web1", master)
    master.wait_for(web1)
    pid_file = web1.root / "var/run/salt-minion.pid"

    step("a second daemon is refused")
    run(*web1.command("salt-minion"), code=1).says(f"as process {web1.daemon.child.pid}")
    web1.daemon.stop()
    check(not pid_file.exists(), "the pid file is removed")

    step("it starts in the background as another user, and says when it is ready")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0fleet-notify")
        systemd.settimeout(60)
        environment = {**ENVIRONMENT, "NOTIFY_SOCKET": "@fleet-notify"}
        run(*web1.command("salt-minion", "-d", "-u", "nobody"), env=environment)
        equal(systemd.recv(100), b"READY=1")
        master.wait_for(web1)
        equal(master.ask("web1", "cmd.run", "id -un"), {"web1": "nobody"})
        equal(web1.call("--priv", "nobody", "cmd.run", "id -un"), "nobody")
        log = lines(web1.root / "var/log/salt/minion")
        check(any("Executing command cmd.run" in line for line in log), "it can write its log")
        os.kill(int(pid_file.read_text()), signal.SIGTERM)
        equal(systemd.recv(100), b"STOPPING=1")
