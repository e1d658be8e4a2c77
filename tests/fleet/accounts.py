"""The master and the accounts of its host: logins, what guests can see, and giving up root."""

import re
from pathlib import Path
from typing import Any

from .access import let_everyone_run
from .harness import ENVIRONMENT, Fleet, Process, Result, check, equal, lines, run, scenario, step

LOGINS = """
external_auth:
  pam:
    operators%:
      - web*:
        - test.*
    ann:
      - '@jobs'
"""
GUESTS = """
user: saltmaster
sudo_acl: True
publisher_acl:
  ann:
    - test.*
"""
# Listens until its user's own job appears, and says whether root's came before it.
LISTENER = """
import socket, sys
bus = socket.socket(socket.AF_UNIX)
bus.connect(sys.argv[1])
print("listening", flush=True)
heard = b""
while b"own-word" not in heard:
    heard += bus.recv(65536)
print("overheard" if b"root-word" in heard else "private")
"""


def add_user(name: str, *options: str) -> dict[str, Any]:
    """Returns the options with which `run` acts as the new user."""
    run("useradd", "--create-home", "--user-group", *options, name)
    run("sh", "-c", f"echo {name}:{name}-secret | chpasswd")
    environment = {**ENVIRONMENT, "HOME": f"/home/{name}", "USER": name, "LOGNAME": name}
    return {"user": name, "group": name, "extra_groups": [], "env": environment}


@scenario("salt-run")
def pam(fleet: Fleet) -> None:
    """A PAM login has its groups' rules; a token lasts only while its account does."""
    run("groupadd", "operators")
    ann = add_user("ann", "--groups", "operators")
    let_everyone_run(fleet.binaries.path("salt"))
    master = fleet.master(config=LOGINS)
    master.wait_for(fleet.minion("web1", master), fleet.minion("db1", master))

    def log_in(password: str, *arguments: str, code: int = 0) -> Result:
        login = ["--auth=pam", "--username=ann", f"--password={password}"]
        return master.salt(*login, *arguments, code=code, **ann)

    step("the password must be right, and the job within the group's rules")
    log_in("wrong", "web1", "test.ping", code=1).says("Authentication error occurred.")
    log_in("ann-secret", "db1", "test.ping", code=1).says("No rule in external_auth:pam lets ann")
    log_in("ann-secret", "-T", "web1", "test.echo", "mine").says("web1:\n    mine")

    step("the token serves for jobs, batches and runners")
    equal(master.ask("web1", "test.ping", **ann), {"web1": True})
    master.salt("-b1", "web*", "test.echo", "batched", **ann).says("batched")
    jobs = master.runner("--auth=pam", "jobs.list_jobs", "search_function=test.echo", **ann)
    equal({job["User"] for job in jobs.values()}, {"ann"})
    master.salt_run("--auth=pam", "manage.up", code=1, **ann).says("manage.up (@runner)")

    step("it ends with the account")
    run("usermod", "--expiredate", "1", "ann")
    master.salt("web1", "test.ping", code=1, **ann).says("Authentication error occurred.")


@scenario("salt-key", "salt-run")
def guests(fleet: Fleet) -> None:
    """A master gives up root; a publisher_acl user needs no permissions, and overhears nothing."""
    add_user("saltmaster")
    ann = add_user("ann")
    let_everyone_run(fleet.binaries.path("salt"))
    master = fleet.master(config=GUESTS, auto_accept=False)
    web1 = fleet.minion("web1", master)
    fleet.wait("web1 is pending", lambda: master.keys()["minions_pre"] == ["web1"])
    master.salt_key("-y", "-A")
    master.wait_for(web1)

    step("the daemon is not root, and root's commands leave nothing that it cannot use")
    status = Path(f"/proc/{master.daemon.child.pid}/status").read_text()
    check(not re.search(r"^Uid:.*\b0\b", status, re.MULTILINE), "the master has given up root")
    master.salt_run("manage.present").says("web1")
    check("Got return from web1" in (master.root / "var/log/salt/master").read_text(), "it logs")
    kept = [master.etc / "pki", master.root / "var/cache/salt/master"]
    equal({path.owner() for top in kept for path in top.rglob("*")}, {"saltmaster", "ann"})

    step("a guest hears of their own jobs, and of no others")
    socket = master.root / "var/run/salt/master/master_event_pub.ipc"
    as_ann = ["setpriv", "--reuid=ann", "--regid=ann", "--clear-groups"]
    listener = Process([*as_ann, "/usr/bin/python3", "-c", LISTENER, socket], master.root / "heard")
    fleet.wait("the listener has connected", lambda: lines(listener.log))
    master.salt("web1", "test.echo", "root-word")
    equal(master.ask("web1", "test.echo", "own-word", **ann), {"web1": "own-word"})
    listener.child.wait(60)
    equal(lines(listener.log), ["listening", "private"])

    step("nor may they ask after another's job")
    jid = master.salt("--async", "web1", "test.sleep", "1").out.split()[-1]
    master.salt("web1", "saltutil.find_job", jid, code=1, **ann).says("No rule in publisher_acl")

    step("sudo_acl holds them to their rules under sudo")
    sudo = {**ENVIRONMENT, "SUDO_USER": "ann"}
    equal(master.ask("web1", "test.ping", env=sudo), {"web1": True})
    master.salt("web1", "cmd.run", "id", code=1, env=sudo).says("lets sudo_ann run cmd.run")
