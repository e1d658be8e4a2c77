"""Minions that join by a token, and are forgotten when they have gone."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .harness import (
    ENVIRONMENT,
    Fleet,
    Master,
    Minion,
    Result,
    by_id,
    check,
    equal,
    scenario,
    step,
    write,
)
from .raw import GREETING, dial
from .relay import Relay

PILLAR = {"top.sls": "base: {'ci-*': [ci]}", "ci.sls": "password: members-only"}
STATES = {
    "top.sls": "base: {'ci-*': [build]}",
    "build.sls": """
        show:
          cmd.run:
            - name: "echo {{ pillar.password }} {{ salt['config.get']('join_token') }}; env"
        """,
}


class Container(Minion):
    """A host with no daemon, and nothing in its configuration about a master."""

    def __init__(self, fleet: Fleet, name: str, port: int, config: str = "") -> None:
        super().__init__(fleet, name)
        self.port = port
        self.configure("minion", "", config)

    def job(self, minion_id: str, token: str, *arguments: object, **options: Any) -> Result:
        flags = ("--master", f"127.0.0.1:{self.port}", "--id", minion_id, "--out=json")
        environment = ENVIRONMENT | {"SYLVITE_JOIN_TOKEN": token}
        return self.salt_call(*flags, *arguments, env=environment, **options)

    def refused(self, minion_id: str, token: str, reason: str) -> None:
        result = self.job(minion_id, token, "test.ping", code=None).says(reason)
        check(result.code != 0 and not result.out, "the call fails")


def create_token(master: Master, *arguments: object) -> str:
    return master.salt_key("--create-token", *arguments, quiet=True).out.strip()


def listed(master: Master, token: str) -> dict[str, Any]:
    return master.salt_key("--list-tokens", "--out=json", quiet=True).json()[token.split(".")[1]]


def holds_secret(data: bytes, token: str) -> bool:
    text = token.split(".")[2]
    return text[:40].encode() in data or base64.urlsafe_b64decode(f"{text}==")[:32] in data


@scenario("salt-key", "salt-call", "salt-run")
def join_tokens(fleet: Fleet) -> None:
    """A token gets a key accepted within its terms, names the master, and is seen nowhere."""
    master = fleet.master(
        auto_accept=False, config="log_level: trace", states=STATES, pillar=PILLAR
    )
    fleet.wait("the master has its key", (master.etc / "pki/master/master.pub").exists)
    master.spawn("salt-run", "state.event")
    tap, sent = Relay(master.ret_port), bytearray()
    tap.rewrite = lambda data: sent.extend(data) or data
    brief = create_token(master, "*", "--ttl=1")
    token = create_token(master, "ci-*,build?", "--uses=9", "--ttl=2d")

    step("one salt-call joins, gets pillar and applies states")
    first = Container(fleet, "first", tap.port, "log_level: trace\nlog_level_logfile: trace")
    applied = first.job("ci-1", token, "state.apply", quiet=True)
    shown = by_id(applied.json()["local"])["show"]["changes"]["stdout"]
    equal(shown.splitlines()[0], "members-only None")
    equal((master.keys()["minions"], listed(master, token)["used"]), (["ci-1"], 1))

    step("a daemon joins by its configuration")
    daemon = fleet.minion("build1", master, config=f"join_token: {token}")
    master.wait_for(daemon)
    asked = master.salt("build1", "config.items", quiet=True).says("join_token")

    step("the token is not on the wire, in output, in logs, in events or in the master's files")
    files = [*master.root.rglob("*"), *first.root.rglob("*"), *daemon.root.glob("*.log")]
    seen = [path.read_bytes() for path in files if path.is_file()] + [bytes(sent)]
    seen += [(result.out + result.err).encode() for result in (applied, asked)]
    check(not any(holds_secret(data, token) for data in seen), "none of them holds the secret")

    step("a recorded join cannot be replayed")
    master.salt_key("-y", "-d", "ci-1")
    with dial(master.ret_port) as replay:
        replay.sendall(GREETING + sent.split(GREETING)[1])
        answer = b""
        while b"ruling" not in answer and (more := replay.recv(1 << 16)):
            answer += more
    check(b"unknown" in answer, "the master does not take the claim")
    equal((master.keys()["minions"], listed(master, token)["used"]), (["build1"], 2))

    step("it holds for its ids and its time, and replaces only a pending key")
    other = Container(fleet, "other", master.ret_port)
    other.refused("web1", token, "the token is not for this minion id")
    other.refused("build1", token, "another key is accepted under this minion id")
    fleet.wait("the brief token expires", lambda: listed(master, brief)["state"] == "expired")
    other.refused("ci-2", brief, "the token has expired")
    first.job("ci-2", token, "test.ping", quiet=True)
    other.refused("ci-3", "", "has the minion key been accepted?")
    master.salt_key("-y", "-r", "ci-3")
    other.refused("ci-3", token, "this minion id is rejected")
    other.refused("ci-4", token[:-9], "The join token is of no use")
    equal(listed(master, token)["used"], 3)

    step("of many joins at once, as many succeed as there are uses")
    few = create_token(master, "burst-*", "--uses=3")
    with ThreadPoolExecutor(8) as pool:
        calls = pool.map(lambda n: other.job(f"burst-{n}", few, "test.ping", code=None), range(8))
        equal(sorted(call.code for call in calls), [0] * 3 + [2] * 5)
    equal((len(master.keys()["minions"]), listed(master, few)["state"]), (5, "spent"))

    step("a revoked token lets nobody in, and the keys that it did let in stay")
    master.salt_key("--revoke-token", token.split(".")[1]).says("revoked")
    master.salt_key("--revoke-token", "../master.pem", code=1).says("There is no join token")
    other.refused("ci-5", token, "the master has no such token")
    write(first.root / "token", f"{token}\n")
    first.job("ci-2", "junk", "--join-token-file", first.root / "token", "test.ping", quiet=True)

    step("a master that the token does not name is not trusted")
    impostor = fleet.master("impostor")
    fooled = Container(fleet, "fooled", impostor.ret_port)
    fooled.refused("ci-6", few, "another host posing as the master")
    check(not (fooled.etc / "pki/minion/minion_master.pub").exists(), "no key is pinned")
    equal(impostor.keys()["minions"], [])


@scenario("salt-key", "salt-call", "salt-run")
def ephemeral_minions(fleet: Fleet) -> None:
    """A matching minion that stays away is removed with its data; a connected one never is."""
    master = fleet.master(config="ephemeral_minions: {'ci-*': 2}", pillar=PILLAR)
    host = Container(fleet, "host", master.ret_port)

    def accepted() -> list[str]:
        return sorted(path.name for path in (master.etc / "pki/master/minions").glob("[!.]*"))

    def cached(minion_id: str) -> list[bool]:
        banks = ("grains", "pillar", "mine")
        found = (
            master.salt_run("--out=json", f"cache.{it}", minion_id, quiet=True) for it in banks
        )
        return [any(json.loads(result.out or "{}").values()) for result in found]

    native = fleet.minion("ci-native", master)
    older = fleet.minion("ci-older", master, config="native: False")
    master.wait_for(native, older)
    master.ask("ci-*", "mine.send", "test.ping")
    host.job("web1", "", "test.ping")
    release = host.root / "release"
    waiting = f"touch {host.root}/begun; until test -e {release}; do sleep 0.2; done"
    words = ("--master", f"127.0.0.1:{master.ret_port}", "--id", "ci-long", "cmd.run", waiting)
    call = host.spawn("salt-call", *words)
    call.may_exit = True
    fleet.wait("the long call has begun", (host.root / "begun").exists)

    step("a minion that has gone is removed with its data, and the others stay")
    equal(cached("ci-native"), [True] * 3)
    native.daemon.stop()
    fleet.wait("ci-native is removed", lambda: "ci-native" not in accepted())
    fleet.wait("its data is erased", lambda: cached("ci-native") == [False] * 3)
    equal(accepted(), ["ci-long", "ci-older", "web1"])

    step("after a restart of the master, only one that does not come back is removed")
    master.daemon.kill()
    older.daemon.stop()
    master.daemon.start()
    master.wait_until_listening()
    host.job("web1", "", "test.ping")
    equal(accepted(), ["ci-long", "ci-older", "web1"])
    fleet.wait("ci-older is removed", lambda: accepted() == ["ci-long", "web1"])
    check("Removing ci-long" not in master.daemon.log.read_text(), "the call never lost its key")

    step("a call that has ended is removed too")
    release.touch()
    equal(call.child.wait(), 0)
    fleet.wait("ci-long is removed", lambda: accepted() == ["web1"])
