"""Starts masters, minions and syndics from given bin directories, and checks what their CLIs say.

Everything here assumes a sandbox: it writes to fixed paths and listens on fixed loopback ports.
"""

import contextlib
import itertools
import json
import os
import shlex
import signal
import socket
import subprocess
import textwrap
import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).resolve().parents[1] / "tools"
ROOT = Path("/srv/fleet")
PATIENCE = 180  # seconds for any one command or wait: generous, for loaded machines
LOG_TAIL = 25
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "LANG": "C.UTF-8",
    "PYTHONUNBUFFERED": "1",
}

COMMON_CONFIG = """
root_dir: {root}
keysize: 2048
enable_fqdns_grains: False
log_level: info
"""
MASTER_CONFIG = """
interface: 127.0.0.1
publish_port: {publish_port}
ret_port: {ret_port}
worker_threads: 3
loop_interval: 2
timeout: 60
file_roots:
  base:
    - {root}/states
pillar_roots:
  base:
    - {root}/pillar
"""
MINION_CONFIG = """
id: {id}
master: 127.0.0.1
master_port: {ret_port}
acceptance_wait_time: 2
auth_timeout: 30
random_reauth_delay: 1
recon_default: 500
recon_max: 2000
grains: {grains}
"""


class Failure(Exception):
    """The fleet did not behave as the scenario requires."""


@dataclass(frozen=True)
class Binaries:
    master: Path
    minion: Path

    def path(self, program: str) -> Path:
        return (self.minion if program in ("salt-minion", "salt-call") else self.master) / program

    def missing(self, programs: Iterable[str]) -> list[Path]:
        paths = map(self.path, programs)
        return [path for path in paths if not (path.is_file() and os.access(path, os.X_OK))]


@dataclass(frozen=True)
class Scenario:
    name: str
    summary: str
    body: Callable[["Fleet"], None]
    programs: tuple[str, ...]
    deadline: int
    download: str


SCENARIOS: dict[str, Scenario] = {}


def scenario(*programs: str, deadline: int = 600, download: str = "") -> Callable:
    """Registers a function as a scenario that needs salt-master, salt-minion, salt and `programs`.

    `download` is a shell script that runs first, with the network, in a sandbox of its own. What
    it leaves in the directory "$1" is in `Fleet.downloads`.
    """

    def register(body: Callable[["Fleet"], None]) -> Callable:
        name = body.__name__.replace("_", "-")
        needed = ("salt-master", "salt-minion", "salt", *programs)
        SCENARIOS[name] = Scenario(name, body.__doc__ or "", body, needed, deadline, download)
        return body

    return register


def step(title: str) -> None:
    print(f"--- {title}", flush=True)


def check(condition: object, expectation: str) -> None:
    if not condition:
        raise Failure(f"expected that {expectation}")


def equal(actual: object, expected: object) -> None:
    if actual != expected:
        raise Failure(f"expected {expected!r}\n     got {actual!r}")


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))


def lines(path: Path) -> list[str]:
    return path.read_text(errors="replace").splitlines() if path.exists() else []


def echo(expression: str) -> list[str]:
    """Arguments that make a minion answer with the value of a Jinja expression.

    This is the way to read pillar on every release: pillar.get masks values since 3008.
    """
    return ["cmd.run", f"echo {{{{ {expression} }}}}", "template=jinja"]


def by_id(states: object) -> dict[str, dict]:
    """Turns a state run's results into {state ID: result}, in the order in which they ran."""
    check(isinstance(states, dict), f"the states ran, but got {states!r}")
    ordered = sorted(states.items(), key=lambda item: item[1]["__run_num__"])
    return {key.split("_|-")[1]: result for key, result in ordered}


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    def says(self, *fragments: str) -> "Result":
        for fragment in fragments:
            check(fragment in self.out + self.err, f"the output contains {fragment!r}")
        return self

    def json(self) -> dict[str, Any]:
        """Merges the JSON objects on standard output: `salt` prints one for each minion."""
        merged, rest = {}, self.out.strip()
        while True:
            try:
                document, end = json.JSONDecoder().raw_decode(rest)
            except ValueError as error:
                raise Failure(f"expected JSON on standard output: {error}") from None
            check(isinstance(document, dict), "the JSON is an object")
            check(not merged.keys() & document.keys(), "no minion answers twice")
            merged |= document
            if not (rest := rest[end:].strip()):
                return merged


def run(
    *command: object,
    code: int | None = 0,
    timeout: int = PATIENCE,
    quiet: bool = False,
    **options: Any,
) -> Result:
    """Runs a command, adds it to the transcript and requires this exit code (None: any).

    With `quiet`, the transcript has the command's output only if it fails.
    """
    words = [str(word) for word in command]
    print(f"$ {shlex.join([Path(words[0]).name, *words[1:]])}", flush=True)
    started = time.monotonic()
    options = {"env": ENVIRONMENT, "stdin": subprocess.DEVNULL, **options}
    try:
        done = subprocess.run(
            words, capture_output=True, errors="replace", timeout=timeout, **options
        )
    except subprocess.TimeoutExpired as overdue:
        print(((overdue.stdout or b"") + (overdue.stderr or b"")).decode(errors="replace"))
        raise Failure(f"the command was still running after {timeout}s") from None
    if done.returncode or not quiet:
        print(textwrap.indent(done.stdout, "  ") + textwrap.indent(done.stderr, "! "), end="")
    print(f"  [exit {done.returncode}, {time.monotonic() - started:.1f}s]", flush=True)
    if code is not None:
        check(done.returncode == code, f"the exit code is {code}, not {done.returncode}")
    return Result(done.returncode, done.stdout, done.stderr)


class Process:
    """A program in the background, with its output in a log file."""

    def __init__(self, command: list, log: Path) -> None:
        self.command, self.log = command, log
        self.may_exit = False
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.child = subprocess.Popen(
                self.command,
                env=ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.stopped = False

    def stop(self) -> None:
        """Stops it as a service manager would: politely, then whatever is left of it."""
        self.stopped = True
        self.child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(30)
        self.kill()

    def kill(self) -> None:
        self.stopped = True
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()

    def crashed(self) -> bool:
        return not (self.stopped or self.may_exit) and self.child.poll() is not None


class Node:
    """A daemon with a directory tree of its own."""

    daemon: Process

    def __init__(self, fleet: "Fleet", name: str) -> None:
        self.fleet, self.name = fleet, name
        self.root = ROOT / name
        self.etc = self.root / "etc/salt"
        for directory in ("var/cache", "var/log", "var/run"):
            (self.root / directory).mkdir(parents=True, exist_ok=True)

    def configure(self, role: str, base: str, extra: str) -> None:
        write(self.etc / role, COMMON_CONFIG.format(root=self.root) + base)
        if extra:
            write(self.etc / f"{role}.d/scenario.conf", extra)

    def command(self, program: str, *arguments: object) -> list:
        return [self.fleet.binaries.path(program), "-c", self.etc, *arguments]

    def spawn(self, program: str, *arguments: object, wrapper: Iterable = ()) -> Process:
        log = self.root / f"{program}.log"
        process = Process([*wrapper, *self.command(program, *arguments)], log)
        self.fleet.processes.append(process)
        return process


class Master(Node):
    def __init__(self, fleet: "Fleet", name: str, config: str) -> None:
        super().__init__(fleet, name)
        self.publish_port, self.ret_port = next(fleet.ports), next(fleet.ports)
        self.configure("master", MASTER_CONFIG.format_map(vars(self)), config)
        for tree in ("states", "pillar"):
            (self.root / tree).mkdir(exist_ok=True)
        self.daemon = self.spawn("salt-master")
        self.wait_until_listening()

    def wait_until_listening(self) -> None:
        def listening(port: int) -> bool:
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        ports = (self.publish_port, self.ret_port)
        self.fleet.wait(f"{self.name} listens", lambda: all(map(listening, ports)))

    def salt(self, *arguments: object, **options: Any) -> Result:
        return run(*self.command("salt", *arguments), **options)

    def salt_run(self, *arguments: object, **options: Any) -> Result:
        return run(*self.command("salt-run", *arguments), **options)

    def salt_cp(self, *arguments: object, **options: Any) -> Result:
        return run(*self.command("salt-cp", *arguments), **options)

    def salt_key(self, *arguments: object, **options: Any) -> Result:
        return run(*self.command("salt-key", *arguments), **options)

    def ask(self, *arguments: object, **options: Any) -> dict[str, Any]:
        """Runs `salt` and returns {minion: its answer}."""
        return self.salt("--out=json", *arguments, **options).json()

    def runner(self, *arguments: object, **options: Any) -> dict[str, Any]:
        return self.salt_run("--out=json", *arguments, **options).json()

    def keys(self) -> dict[str, list[str]]:
        return self.salt_key("--list-all", "--out=json").json()

    def wait_for(self, *minions: "Minion") -> None:
        """Waits until all of these minions answer one ping."""
        expected = {minion.id: True for minion in minions}

        def answered() -> bool:
            with contextlib.suppress(Failure):
                return self.ask("-t5", "-L", ",".join(expected), "test.ping", code=None) == expected
            return False

        self.fleet.wait(f"{', '.join(expected)} answer a ping from {self.name}", answered)


class Minion(Node):
    id: str

    def salt_call(self, *arguments: object, **options: Any) -> Result:
        return run(*self.command("salt-call", *arguments), **options)

    def call(self, *arguments: object, **options: Any) -> Any:
        """Runs `salt-call` and returns its answer."""
        return self.salt_call("-l", "warning", "--out=json", *arguments, **options).json()["local"]


class Fleet:
    def __init__(self, binaries: Binaries, downloads: Path) -> None:
        self.binaries, self.downloads = binaries, downloads
        self.processes: list[Process] = []
        self.hosts: list[Process] = []
        self.ports = itertools.count(4505)

    def master(
        self,
        name: str = "master",
        *,
        config: str = "",
        states: dict[str, str] | None = None,
        pillar: dict[str, str] | None = None,
        auto_accept: bool = True,
    ) -> Master:
        """Starts a master; `states` and `pillar` map the files of those trees to their text."""
        for tree, files in (("states", states), ("pillar", pillar)):
            for path, text in (files or {}).items():
                write(ROOT / name / tree / path, text)
        return Master(self, name, f"auto_accept: {auto_accept}\n{textwrap.dedent(config)}")

    def minion(
        self,
        minion_id: str,
        master: Master,
        *,
        config: str = "",
        grains: dict | None = None,
        name: str = "",
        own_host: bool = False,
    ) -> Minion:
        """Starts a minion without waiting for it.

        `name` tells apart minions with one id. With `own_host` the minion gets a root file system
        and a systemd of its own, and only its directory tree is visible from outside.
        """
        minion = Minion(self, name or minion_id)
        minion.id = minion_id
        base = MINION_CONFIG.format(
            id=minion_id, ret_port=master.ret_port, grains=json.dumps(grains or {})
        )
        minion.configure("minion", base, config)
        host = [TOOLS / "systemd-host", "--net", "--hostname", minion_id, "--share", minion.root]
        minion.daemon = minion.spawn("salt-minion", wrapper=host if own_host else ())
        if own_host:
            self.hosts.append(minion.daemon)
        return minion

    def syndic(
        self, name: str, upper: Master, *, config: str = "", pillar: dict[str, str] | None = None
    ) -> Master:
        """Starts a master, and a syndic that puts it under `upper`."""
        link = f"syndic_master: 127.0.0.1\nsyndic_master_port: {upper.ret_port}\n"
        master = self.master(name, config=link + textwrap.dedent(config), pillar=pillar)
        base = MINION_CONFIG.format(id=name, ret_port=master.ret_port, grains={})
        # Left alone, a syndic would subscribe to its own master's non-default publish_port.
        master.configure("minion", f"{base}publish_port: {upper.publish_port}\n", "")
        master.spawn("salt-syndic")
        return master

    def wait(self, expectation: str, probe: Callable[[], Any], timeout: int = PATIENCE) -> Any:
        """Polls until `probe` returns something true, and returns that."""
        deadline = time.monotonic() + timeout
        while not (value := probe()):
            self.check_daemons()
            check(time.monotonic() < deadline, f"{expectation} within {timeout}s")
            time.sleep(0.5)
        return value

    def check_daemons(self) -> None:
        for process in self.processes:
            if process.crashed():
                name = process.log.relative_to(ROOT).with_suffix("")
                raise Failure(f"{name} exited with code {process.child.returncode}")


def play(scenario: Scenario, binaries: Binaries, downloads: Path) -> bool:
    """Runs a scenario in this process, which must be in a sandbox, and prints its transcript."""

    def overdue(*_: object) -> None:
        raise TimeoutError(f"the scenario's deadline of {scenario.deadline}s has passed")

    os.umask(0o022)
    signal.signal(signal.SIGALRM, overdue)
    signal.alarm(scenario.deadline)
    fleet = Fleet(binaries, downloads)
    try:
        scenario.body(fleet)
        fleet.check_daemons()
    except Exception as error:
        for process in fleet.processes:
            print(f"=== end of {process.log}", *lines(process.log)[-LOG_TAIL:], sep="\n")
        print("=== failure")
        frames = traceback.extract_tb(error.__traceback__)
        print(*traceback.format_list([f for f in frames if f.filename != __file__]), sep="", end="")
        print(f"{type(error).__name__}: {error}")
        return False
    finally:
        signal.alarm(0)
        for host in fleet.hosts:  # the sandbox ends the rest, but a host must remove its cgroups
            host.stop()
    return True
