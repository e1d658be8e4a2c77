"""`salt-ssh` and `ssh: True` steps, against a real sshd. Needs Debian's apt.

Every host of a roster is the sandbox itself, under another id.
"""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from . import sshd
from .harness import Fleet, Node, Result, by_id, check, equal, lines, run, scenario, step, write

MASTER = """
file_roots: {{base: [{root}/states]}}
pillar_roots: {{base: [{root}/pillar]}}
ssh_minion_opts: {{enable_fqdns_grains: False}}
roster_defaults: {{host: 127.0.0.1, port: {port}}}
"""
KEY = str(sshd.KEY)
COPY = Path("/var/tmp/.sylvite-0")
FAILED = 20

PILLAR = {
    "top.sls": "base: {'role:web': [match: grain, web], db1: [db]}",
    "web.sls": "shop: {password: pillar-of-{{ grains.id }}, port: 80}",
    "db.sls": "root_password: only-for-db1",
}
STATES = {
    "top.sls": "base: {'web*': [shop]}",
    "shop/map.jinja": "{% set root = '/srv/' ~ grains.id %}",
    "shop/conf.jinja": "tree-text {{ pillar.shop.password }} {{ pillar.shop.port }}\n",
    "shop/static/a/page": "tree-text of a page\n",
    "shop/init.sls": """
        {% from 'shop/map.jinja' import root %}
        conf:
          file.managed:
            - name: {{ root }}/conf
            - source: salt://shop/conf.jinja
            - template: jinja
            - makedirs: True
        static:
          file.recurse:
            - name: {{ root }}/static
            - source: salt://shop/static
            - file_mode: keep
        reload:
          cmd.run:
            - name: cat; echo {{ pillar.shop.password }} >/dev/null
            - onchanges: [file: conf]
        """,
    "broken.sls": "fails: test.fail_without_changes",
}


class Controller(Node):
    """Where `salt-ssh` is run. It has a master's configuration and no daemon."""

    def __init__(self, fleet: Fleet, roster: dict, states: dict, pillar: dict) -> None:
        super().__init__(fleet, "controller")
        self.configure("master", MASTER.format(root=self.root, port=sshd.PORT), "")
        write(self.etc / "roster", json.dumps(roster, indent=1))
        for tree, files in (("states", states), ("pillar", pillar)):
            for path, text in files.items():
                write(self.root / tree / path, text)

    def ssh(self, *arguments: object, **options: Any) -> Result:
        return run(*self.command("salt-ssh", "-l", "warning", *arguments), **options)

    def ask(self, *arguments: object, **options: Any) -> dict[str, Any]:
        return self.ssh("--out=json", *arguments, **options).json()

    def runner(self, *arguments: object, **options: Any) -> dict[str, Any]:
        command = self.command("salt-run", "-l", "warning", "--out=json", *arguments)
        return run(*command, **options).json()

    def orchestrate(self, *arguments: object, **options: Any) -> dict[str, dict]:
        (steps,) = self.runner("state.orchestrate", *arguments, **options)["data"].values()
        return by_id(steps)


def changed(states: object) -> list[str]:
    return [name for name, state in by_id(states).items() if state["changes"]]


def tools_without_python() -> str:
    """A folder with only the programs that the manual says a host needs."""
    folder = Path("/opt/few-tools")
    folder.mkdir()
    for name in "cat chmod find head id mkdir mv rm tr uname wc".split():
        (folder / name).symlink_to(str(shutil.which(name)))
    return str(folder)


@scenario("salt-ssh", "salt-run", download=sshd.DOWNLOAD)
def ssh_jobs(fleet: Fleet) -> None:
    """Commands, functions and states run on a roster's hosts, which keep only the binary."""
    sshd.start(fleet.downloads)
    write(Path("/root/.bashrc"), "[ ! -e /run/chatty ] || printf 'Welcome, with no line end'")
    roster = {
        "web1": {"priv": KEY, "grains": {"role": "web"}},
        "db1": {"priv": KEY, "set_path": tools_without_python()},
        "down": {"priv": KEY, "port": 1},
    }
    controller = Controller(fleet, roster, STATES, PILLAR)
    blob = controller.root / "states/shop/static/blob"
    blob.write_bytes(os.urandom(700_000))
    blob.chmod(0o750)

    step("an unknown host key is refused and shown, and -i takes it")
    refused = controller.ask("web1", "test.ping", code=FAILED)["web1"]
    check("The host key needs to be accepted" in refused["stdout"], "the refusal names -i")
    check("SHA256:" in refused["stdout"] and refused["retcode"] == 254, "it has the fingerprint")
    controller.ssh("-i", "web1", "-r", "true").says("Permanently added")
    output = {"stdout": "/root\n", "stderr": "e", "retcode": 0, "parsed": None}
    equal(controller.ask("web1", "-r", "echo $HOME; echo e >&2"), {"web1": output})
    equal(controller.ask("web1", "-r", "exit", "3", code=FAILED)["web1"]["retcode"], 3)
    check(not COPY.exists(), "-r copies nothing")

    step("the binary is copied once, to a host that has no Python and whose login prints")
    Path("/run/chatty").touch()
    equal(controller.ask("db1", "test.ping"), {"db1": True})
    (binary,) = COPY.glob("sylvite-*")
    copied = binary.stat()
    down = "ssh: connect to host 127.0.0.1 port 1: Connection refused"
    answers = controller.ask("--static", "*", "grains.get", "id", code=FAILED)
    equal(answers, {"web1": "web1", "db1": "db1", "down": down})
    equal((binary.stat().st_ino, binary.stat().st_mtime), (copied.st_ino, copied.st_mtime))

    step("arguments stay text, and mistakes are named")
    text = "it's $(touch /run/injected) `id` \"x\""
    equal(controller.ask("-E", "w.b", "test.echo", text), {"web1": text})
    missing = controller.ask("web1", "mine.get", "*", "x", code=FAILED)["web1"]
    equal(missing["retcode"], 255)
    check("does not have it over ssh" in missing["stderr"], "the mine is refused")
    controller.ssh("mail*", "test.ping", code=2).says("No matching targets found in roster.")
    controller.ssh("-G", "role:web", "test.ping", code=1).says("not of type 'grain'")

    step("each host has its own pillar, and states get files, templates and modes")
    pillars = controller.ask("-L", "web1,db1", "pillar.items")
    equal(pillars["web1"], {"shop": {"password": "pillar-of-web1", "port": 80}})
    equal(list(pillars["db1"]), ["root_password"])
    apply = "web1", "state.apply", "pillar={shop: {port: 81}}"
    controller.ssh(*apply, "test=True").says("Summary for web1")
    check(not Path("/srv/web1").exists(), "the dry run writes nothing")
    equal(changed(controller.ask(*apply)["web1"]), ["conf", "static", "reload"])
    equal(lines(Path("/srv/web1/conf")), ["tree-text pillar-of-web1 81"])
    served = Path("/srv/web1/static/blob")
    check(served.read_bytes() == blob.read_bytes(), "a file of several pieces arrives whole")
    equal(served.stat().st_mode & 0o777, 0o750)
    equal(changed(controller.ask("--jid=20260101000000000001", *apply)["web1"]), [])
    controller.ssh("web1", "state.apply", "broken", code=FAILED).says("Failed:    1")

    step("the job is in the history, and nothing of the tree or the pillar is left on the host")
    equal(changed(controller.runner("jobs.lookup_jid", "20260101000000000001")["web1"]), [])
    left = [path for path in COPY.rglob("*") if path.is_file() and path != binary]
    equal([it for it in left if any(s in it.read_bytes() for s in (b"-of-web1", b"tree-"))], [])
    equal(list(COPY.glob("run-*")), [])

    step("a secret reaches its command, and neither the output nor the history")
    write(controller.etc / "master.d/secret.conf", "ext_pillar: [cmd_yaml: cat /run/secret.yaml]")
    write(Path("/run/secret.yaml"), "word: between-us")
    tell = "tell: {cmd.run: [name: 'echo {{ pillar.word }} | tee /run/told']}"
    write(controller.root / "states/tell.sls", tell)
    controller.ssh("web1", "state.apply", "tell").says("echo ********** |")
    equal(lines(Path("/run/told")), ["between-us"])
    run("grep", "--recursive", "--files-with-matches", "between-us", controller.root, COPY, code=1)

    step("a tree's own module runs, and --wipe removes the copy")
    write(controller.root / "states/_modules/own.py", "def double(n):\n    return 2 * n\n")
    equal(controller.ask("--wipe", "web1", "own.double", "21"), {"web1": 42})
    check(not COPY.exists(), "the folder is gone")

    step("a host key that has changed is refused")
    sshd.new_key(Path("/run/other-key"))
    known = f"[127.0.0.1]:{sshd.PORT} {Path('/run/other-key.pub').read_text()}"
    write(Path("/root/.ssh/known_hosts"), known)
    controller.ssh("web1", "-r", "touch /run/reached", code=FAILED).says("HAS CHANGED")
    check(not Path("/run/reached").exists(), "the command did not run")


@scenario("salt-ssh", download=sshd.DOWNLOAD)
def ssh_logins(fleet: Fleet) -> None:
    """Passwords, keys and sudo work, and a host that cannot run the binary says why."""
    sshd.start(fleet.downloads, "Match User old\n  ForceCommand setarch linux32 /bin/sh\n")
    password = "it's a $ecret"
    for user in ("ann", "bob", "old"):
        run("useradd", "--create-home", "--shell", "/bin/sh", user)
        run("chpasswd", input=f"{user}:{password}\n", stdin=None)
    for user in ("bob", "old"):
        sshd.authorize(user)
    write(Path("/etc/sudoers.d/test"), "ann ALL=(ALL) ALL\nbob ALL=(ann) NOPASSWD: ALL\n")
    locked = Path("/run/locked-key")
    sshd.new_key(locked, "open sesame")
    sshd.authorize("root", locked)
    for name, options in (("noexec", "noexec"), ("full", "size=1m")):
        Path("/mnt", name).mkdir()
        run("mount", "-t", "tmpfs", "-o", options, "tmpfs", f"/mnt/{name}")
    run("install", "-d", "-o", "ann", "/mnt/taken/.sylvite-0")
    roster = {
        "ann": {"user": "ann", "sudo": True},
        "bob": {"user": "bob", "priv": KEY, "sudo": True, "sudo_user": "ann"},
        "locked": {"priv": str(locked)},
        "old": {"user": "old", "priv": KEY},
        **{name: {"priv": KEY, "thin_dir": f"/mnt/{name}"} for name in ("noexec", "full", "taken")},
    }
    controller = Controller(fleet, roster, {}, {})
    whoami = "cmd.run", "whoami"

    step("a password logs in and answers sudo")
    controller.ssh("-i", "ann", *whoami, code=FAILED).says("Permission denied")
    controller.ssh("--passwd=wrong", "ann", *whoami, code=FAILED).says("Permission denied")
    equal(controller.ask(f"--passwd={password}", "ann", *whoami), {"ann": "root"})

    step("--key-deploy lets the master's own key in, but sudo still wants the password")
    deployed = controller.ask(f"--passwd={password}", "--key-deploy", "ann", "-r", "whoami")
    equal(deployed["ann"]["stdout"], "ann\n")
    controller.ssh("ann", *whoami, code=FAILED).says("Sudo password is required but not provided")
    controller.ssh("--passwd=wrong", "ann", *whoami, code=FAILED).says("did not take the password")

    step("sudo_user, and a key with a passphrase")
    equal(controller.ask("--rand-thin-dir", "bob", *whoami), {"bob": "ann"})
    equal(list(Path("/var/tmp").glob(".sylvite-*")), [COPY])
    controller.ssh("locked", "test.ping", code=FAILED).says("Private key file need passphrase")
    equal(controller.ask("--priv-passwd=open sesame", "locked", "test.ping"), {"locked": True})

    step("hosts that cannot take or run the binary")
    controller.ssh("old", "test.ping", code=10).says("cannot run Sylvite: it is Linux ")
    controller.ssh("noexec", "test.ping", code=10).says("cannot run Sylvite from /mnt/noexec")
    controller.ssh("full", "test.ping", code=11).says("could not be written to /mnt/full")
    controller.ssh("taken", "test.ping", code=73).says("another user's")
    equal(list(Path("/mnt").glob("*/.sylvite-0/*")), [])


DEPLOY = """
note:
  salt.function:
    - name: cmd.run
    - tgt: web1
    - ssh: True
    - arg: [echo noted | tee -a /run/noted]
roll:
  salt.state:
    - tgt: web*
    - ssh: True
    - sls: [release]
    - pillar: {version: 2}
    - batch: 1
    - max_fail: 0
    - require: [note]
"""
RELEASE = """
release:
  cmd.run:
    - name: test ! -e /run/broken-{{ grains.id }} &&
            echo {{ grains.id }} {{ pillar.version }} >>/run/released
"""


@scenario("salt-run", download=sshd.DOWNLOAD)
def ssh_steps(fleet: Fleet) -> None:
    """Steps with `ssh: True` roll through a roster's hosts, stop at a failure, and are resumed."""
    sshd.start(fleet.downloads)
    known = f"[127.0.0.1]:{sshd.PORT} {(sshd.HOME / 'host-key.pub').read_text()}"
    write(Path("/root/.ssh/known_hosts"), known)
    roster = {f"web{n}": {"priv": KEY} for n in (1, 2, 3)} | {"down": {"priv": KEY, "port": 1}}
    states = {
        "deploy.sls": DEPLOY,
        "release.sls": RELEASE,
        "away.sls": "away: {salt.function: [name: test.ping, tgt: down, ssh: True]}",
    }
    controller = Controller(fleet, roster, states, {})

    step("a failure spares the rest")
    Path("/run/broken-web2").touch()
    steps = controller.orchestrate("deploy", "--jid=20260101000000000001", code=1)
    equal(steps["note"]["changes"], {"ret": {"web1": "noted"}})
    equal(steps["roll"]["__spared__"], ["web3"])
    equal(lines(Path("/run/released")), ["web1 2"])

    step("resumed, it goes only to the hosts that still need it")
    Path("/run/broken-web2").unlink()
    steps = controller.orchestrate("resume=20260101000000000001", "parallel=True")
    equal(steps["roll"]["comment"], "States ran successfully. Updating web1, web2, web3.")
    equal(lines(Path("/run/released")), ["web1 2", "web2 2", "web3 2"])
    equal(lines(Path("/run/noted")), ["noted"])

    step("a host that cannot be reached fails its step")
    away = controller.orchestrate("away", "parallel=True", code=1)["away"]
    check("Connection refused" in away["changes"]["ret"]["down"], "the step has ssh's words")
