"""One peer that stalls or floods costs the others nothing. All of it is on the sandbox's loopback."""

import contextlib
import hashlib
import signal
import socket

from .harness import ROOT, Fleet, Master, check, equal, scenario, step, write
from .raw import Peer, command, dial, header

FLOODER = "127.0.0.2"
MIB = 1 << 20


def public_key(master: Master) -> str:
    master.salt_key("--gen-keys=spare", f"--gen-keys-dir={master.root}", quiet=True)
    return (master.root / "spare.pub").read_text()


def hold_buffer(master: Master, mebibytes: int) -> Peer | None:
    """A stranger that stops just short of the end of a message, unless it is dropped first."""
    peer = Peer(master.ret_port, source=FLOODER)
    with contextlib.suppress(ConnectionError):
        peer.socket.sendall(header(mebibytes * MIB + 1) + bytes(mebibytes * MIB))
        return peer
    return None


@scenario("salt-key", "salt-call")
def floods(fleet: Fleet) -> None:
    """Minions are served while one address holds connections, buffers and pending keys."""
    master = fleet.master(
        auto_accept=False,
        config=f"max_open_files: 346\nmax_unaccepted_keys: 80\nautosign_file: {ROOT}/autosign",
    )
    write(ROOT / "autosign", "web*")
    master.daemon.stop()
    master.daemon = master.spawn("salt-master", wrapper=["prlimit", "--nofile=346"])
    master.wait_until_listening()
    key = public_key(master)

    step("made-up ids from one address leave room for another's key, and a key cannot be padded")
    stranger = Peer(master.ret_port, source=FLOODER)
    stranger.sign_in("padded", "x" * MIB + "\n" + key)
    for number in range(100):
        stranger.sign_in(f"fake{number}", key)
    Peer(master.ret_port).sign_in("db1", key)
    pending = master.salt_key("-l", "un", "--out=json", quiet=True).json()["minions_pre"]
    equal((len(pending), "db1" in pending, "padded" in pending), (77, True, False))

    step("unfinished messages from one address leave room for another's")
    holders = [hold_buffer(master, 120) for _ in range(4)]
    equal([holder is not None for holder in holders], [True, True, False, False])
    check(b"bad load" in Peer(master.ret_port).request(bytes(40 * MIB)), "a large one is read")
    del holders

    step("an address that takes every connection gives way to others")
    deaf = Peer(master.publish_port, "SUB", FLOODER)
    deaf.socket.sendall(command("SUBSCRIBE", b""))
    ports = [master.publish_port] * 100 + [master.ret_port] * 100
    idle = [Peer(master.ret_port, source=FLOODER), *(dial(port, FLOODER) for port in ports)]
    fleet.wait("the master is full", lambda: "are open" in master.daemon.log.read_text())
    native, frozen = fleet.minion("web1", master), fleet.minion("web2", master)
    older = fleet.minion("web3", master, config="native: False")
    for minion in (native, frozen, older):
        fleet.wait("it is ready", lambda log=minion.daemon.log: "is ready" in log.read_text())
    master.wait_for(native, frozen, older)

    step("a subscriber, a minion and an event reader that have stopped reading delay nobody")
    frozen.daemon.child.send_signal(signal.SIGSTOP)
    reader = socket.socket(socket.AF_UNIX)
    reader.connect(str(master.root / "var/run/salt/master/master_event_pub.ipc"))
    operator = Peer(master.ret_port)
    job = {"tgt": "web*", "fun": "test.ping", "kwargs": {"ret_config": "x" * MIB}}
    job["key"] = (master.root / "var/cache/salt/master/.root_key").read_text()
    for _ in range(8):  # more than the kernel buffers
        check(b"web3" in operator.clear(cmd="publish", **job), "the job is published")
    equal(master.ask("-L", "web1,web3", "test.ping"), {"web1": True, "web3": True})
    frozen.daemon.child.send_signal(signal.SIGCONT)
    master.wait_for(frozen)
    del idle


@scenario("salt-key")
def crowded_master(fleet: Fleet) -> None:
    """A burst cannot pass max_minions, and a user cannot take a job's id when no job is cached."""
    write(ROOT / "users", f"ann:{hashlib.sha256(b'apple').hexdigest()}")
    login = {"eauth": "file", "username": "ann", "password": "apple"}
    config = f"""
        max_minions: 2
        job_cache: False
        external_auth:
          file: {{^filename: {ROOT}/users, ^hashtype: sha256, ann: [test.ping]}}
        """
    master = fleet.master(config=config)
    key = public_key(master)

    step("minions that have signed in hold their places before they subscribe")
    replies = [Peer(master.ret_port).sign_in(f"web{number}", key) for number in (1, 2, 3, 1)]
    equal([b"\xa3ret\xa4full" in reply for reply in replies], [False, False, True, False])

    def may_use(jid: str) -> bool:
        request = {"cmd": "publish", "tgt": "web1", "fun": "test.ping", "jid": jid, "kwargs": login}
        return b"AuthorizationError" not in Peer(master.ret_port).clear(**request)

    step("the id of another's job is refused, also when the master has restarted since")
    jid = master.salt("--async", "web1", "test.sleep", 60).out.split()[-1]
    equal([may_use(jid), may_use(str(int(jid) - 1))], [False, True])
    master.daemon.stop()
    master.daemon.start()
    master.wait_until_listening()
    check(not may_use(jid), "an id from before the restart is refused")
