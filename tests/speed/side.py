"""One implementation's tree and daemons, and what is measured on them. Every answer is checked."""

import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

from .processes import ENV, Sample, expect, family, timed
from .tree import BUNDLE, CHAIN, MAP, POLICY, SITE, SLS, STATIC, STEP


def write(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))


class Side:
    """One implementation: its own tree of apps * (10 + sites) states and, unless minions is 0, a running fleet."""

    def __init__(
        self, name: str, bin_dir: Path, home: Path, port: int, apps: int, sites: int, minions: int
    ):
        self.name, self.bin, self.home, tree = name, bin_dir, home, home / "tree"
        self.apps, self.sites, self.size = (
            [f"app{n}" for n in range(apps)],
            sites,
            apps * (10 + sites),
        )
        self.minions = [f"m{n}" for n in range(minions or 1)]
        self.daemons: dict[str, subprocess.Popen[bytes]] = {}
        top = {"base": {"*": self.apps}}
        for file, content in {
            "top.sls": top,
            "map.jinja": MAP,
            "step.sls": STEP,
            "chain.sls": CHAIN,
        }.items():
            write(tree / file, content)
        for n, app in enumerate(self.apps):
            sls = SLS.replace("@AFTER", f", require: [file: app{n // 2}-rules]" if n else "")
            for file, text in {"init.sls": sls, "site.conf.jinja": SITE, "rules": STATIC}.items():
                write(tree / app / file, text.replace("@APP", app))
        listed = [{"name": f"site{n}", "port": 8000 + n} for n in range(sites)]
        write(self.home / "pillar/top.sls", {"base": {"*": ["apps"]}})
        write(
            self.home / "pillar/apps.sls",
            {
                "root": f"{self.home}/target",
                "lookup": {"workers": 8},
                "apps": {app: {"secret": f"key-{app}", "sites": listed} for app in self.apps},
            },
        )
        roots = {
            "file_roots": {"base": [str(tree)]},
            "pillar_roots": {"base": [f"{self.home}/pillar"]},
        }
        master = {
            "interface": "127.0.0.1",
            "ret_port": port,
            "publish_port": port + 1,
            "auto_accept": True,
        }
        minion = {"master": "127.0.0.1", "master_port": port, "auth_timeout": 60}
        for node in ["master", *self.minions]:
            role = "master" if node == "master" else "minion"
            config = {
                "root_dir": f"{home}/{node}",
                "enable_fqdns_grains": False,
                "enable_gpu_grains": False,
            }
            own = (
                master | roots
                if node == "master"
                else minion | {"id": node} | ({} if minions else roots)
            )
            write(home / node / role, config | own)
            if minions:
                self.daemons[node] = subprocess.Popen(
                    [f"{bin_dir}/salt-{role}", "-c", f"{home}/{node}"],
                    env=ENV,
                    start_new_session=True,
                    stdin=DEVNULL,
                    stdout=DEVNULL,
                    stderr=DEVNULL,
                )
            if minions and role == "master":
                self.wait(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        if minions:
            self.wait(lambda: self.quiet() and self.ping("*"))

    def wait(self, ready: Callable[[], object]) -> None:
        deadline, fault = time.monotonic() + 200 + 10 * len(self.minions), "no reply"
        while time.monotonic() < deadline and all(
            daemon.poll() is None for daemon in self.daemons.values()
        ):
            try:
                if ready():
                    return
            except ValueError as error:
                fault = str(error)
            time.sleep(0.1)
        raise ValueError(f"the daemons ended or never became ready: {fault}")

    def cpu(self) -> float:
        ticks = sum(int(n) for stat in family(self.daemons.values()).values() for n in stat[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def quiet(self) -> bool:
        before = self.cpu()
        time.sleep(0.5)
        running = sum(stat[0] in "RD" for stat in family(self.daemons.values()).values())
        return running <= len(self.minions) // 10 and self.cpu() - before < 0.035 + 0.005 * len(
            self.minions
        )

    def run(self, program: str, *arguments: str) -> tuple[Sample, Any]:
        config, before = self.home / ("m0" if program == "salt-call" else "master"), self.cpu()
        sample, out = timed(str(self.bin / program), "-c", str(config), "--out=json", *arguments)
        sample["cpu_seconds"] += self.cpu() - before
        return sample, json.loads(out)

    def ping(self, target: str) -> Sample:
        sample, answer = self.run("salt", "--static", "-t", "60", target, "test.ping")
        expect(answer == dict.fromkeys(self.minions, True), f"not every minion answered: {answer}")
        return sample

    def check_files(self, minion: str) -> None:
        for app in self.apps:
            wanted = {
                "": "755",
                "sites": "750",
                "data": "750",
                "default": "sites/site0.conf",
                "current": "data",
                "rules": f"644 {STATIC}",
                "secret": f"600 key-{app}\n",
                "data/ini": "644 debug = off\n",
                "data/reloaded": "644 reloaded\n",
            }
            for n in range(self.sites):
                wanted[f"sites/site{n}.conf"] = (
                    f"640 # {app}\nserver site{n}\nport {8000 + n}\nworkers 8\n"
                )
            for name, text in wanted.items():
                path = self.home / "target" / minion / app / name
                found = f"{path.lstat().st_mode & 0o7777:o}" + (
                    f" {path.read_text()}" if path.is_file() else ""
                )
                found = str(path.readlink()) if path.is_symlink() else found
                expect(found == text, f"{app}/{name} is {found[:80]!r}, not {text[:80]!r}")

    def highstate(self, changes: int) -> Sample:
        command = (
            ["salt", "--static", "-t", "600", "*"] if self.daemons else ["salt-call", "--local"]
        )
        sample, answer = self.run(*command, "state.highstate")
        for minion in self.minions:
            states = answer[minion if self.daemons else "local"].values()
            count = (
                len(states),
                sum(s["result"] is True for s in states),
                sum(bool(s["changes"]) for s in states),
            )
            wanted = self.size, self.size, changes
            expect(
                count == wanted,
                f"{minion}: states (run, succeeded, changed) are {count}, not {wanted}",
            )
            self.check_files(minion)
        return sample

    def call_ping(self) -> Sample:
        sample, answer = self.run("salt-call", "--local", "test.ping")
        expect(answer == {"local": True}, f"answered {answer}")
        return sample

    def first(self) -> Sample:
        for folder in ["target"] if self.daemons else ["target", "m0/var"]:
            shutil.rmtree(self.home / folder, ignore_errors=True)
        os.sync()
        return self.highstate(self.size)

    def idle(self) -> Sample:
        if not (self.home / "target").exists():
            self.first()
        sample = self.highstate(0)
        if (
            self.name != "salt"
        ):  # an idle run must really look: drift of the same size and date is repaired
            path = self.home / "target/m0/app7/rules"
            was = path.stat()
            path.write_text(STATIC.upper())
            os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
            self.highstate(1)
        return sample

    def cfengine(self) -> Sample:
        policy, command = self.home / "policy.cf", (str(self.bin / "cf-agent"), "-K", "-I", "-f")
        if not policy.exists():
            bundles = (
                BUNDLE.replace("@BASE", f"{self.home}/target/m0/@APP").replace("@APP", a)
                for a in self.apps
            )
            text = POLICY.replace("@BUNDLES", json.dumps(self.apps)[1:-1]) + "".join(bundles)
            write(policy, text.replace("@TREE", f"{self.home}/tree"))
            timed(*command, str(policy))
        sample, out = timed(*command, str(policy))
        expect(not out, f"the run was not idle: {out[:200]}")
        self.check_files("m0")
        return sample

    def compile(self) -> Sample:
        sample, answer = self.run("salt-call", "--local", "state.show_lowstate")
        text, salts = (
            json.dumps(answer, sort_keys=True).replace(str(self.home), ""),
            self.home.parent / "low.json",
        )
        if self.name == "salt":
            write(salts, text)
        expect(len(answer["local"]) == self.size, f"the low state has not {self.size} states")
        expect(not salts.exists() or text == salts.read_text(), "the low state is not Salt's")
        return sample

    def memory(self, daemon: str) -> Sample:
        self.wait(self.quiet)
        pids = family([self.daemons[daemon]])
        rows = [
            row.split()
            for pid in pids
            for row in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        ]
        return {
            f"{kind.lower()}_mb": sum(int(row[1]) for row in rows if row[0] == f"{kind}:") / 1024
            for kind in ("Pss", "Rss")
        } | {"processes": len(pids)}

    def orchestrate(self) -> Sample:
        write(self.home / "target/steps", "")
        sample, answer = self.run("salt-run", "state.orchestrate", "chain")
        (steps,), ran = (
            answer["data"].values(),
            (self.home / "target/steps").read_text().splitlines(),
        )
        expect(
            [step["result"] for step in steps.values()] == [True] * 10,
            "not all ten steps succeeded",
        )
        expect(ran == [f"{n} m{n % 2}" for n in range(10)], f"the minions ran {ran}")
        return sample
