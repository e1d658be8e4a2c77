"""Which masters a minion trusts, and what it does with more than one."""

import shutil

from .harness import Fleet, Master, Minion, check, equal, lines, scenario, step, write


def twin_masters(fleet: Fleet) -> tuple[Master, Master]:
    """Two masters with one key pair, and pillar that tells them apart."""

    def start(name: str) -> Master:
        pillar = {"top.sls": "base: {'*': [data]}", "data.sls": f"source: {name}"}
        return fleet.master(name, pillar=pillar)

    first = start("first")
    keys = first.etc / "pki/master"
    fleet.wait("it has a key", (keys / "master.pub").exists)
    copies = first.root.with_name("second") / "etc/salt/pki/master"
    copies.mkdir(parents=True, mode=0o700)
    for name in ("master.pem", "master.pub"):
        shutil.copy(keys / name, copies)
    return first, start("second")


def logged(minion: Minion, text: str) -> bool:
    return any(text in line for line in lines(minion.daemon.log))


@scenario("salt-call")
def minion_masters(fleet: Fleet) -> None:
    """One minion serves two masters at once; another fails over, and back."""
    first, second = twin_masters(fleet)
    both = f"master: ['127.0.0.1:{first.ret_port}', '127.0.0.1:{second.ret_port}']\n"
    failover = "master_type: failover\nmaster_failback: True\nmaster_alive_interval: 2\n"
    hot = fleet.minion("hot", first, config=both)
    spare = fleet.minion("spare", first, config=both + failover)

    step("each master gets its own jobs' returns, run with its own pillar")
    first.wait_for(hot, spare)
    second.wait_for(hot)
    for master in (first, second):
        equal(master.ask("hot", "match.pillar", f"source:{master.name}"), {"hot": True})
    check(not (second.etc / "pki/master/minions/spare").exists(), "the spare master is left alone")

    step("the failover minion moves on when its master goes")
    first.daemon.stop()
    second.wait_for(hot, spare)
    equal(second.ask("spare", "match.pillar", "source:second"), {"spare": True})
    equal(hot.call("match.pillar", "source:second"), True)

    step("and back when it returns")
    first.daemon.start()
    first.wait_until_listening()
    first.wait_for(hot, spare)


@scenario("salt-call")
def minion_trust(fleet: Fleet) -> None:
    """master_finger, a signed master key, signed jobs and signed returns."""
    master = fleet.master(
        config="""
            master_sign_pubkey: True
            require_minion_sign_messages: True
            drop_messages_signature_fail: True
            signing_algorithm: PKCS1v15-SHA1  # without it, Salt 3008.4 crashes on a signed return
        """
    )
    signing = "minion_sign_messages: True\nsign_pub_messages: True\n"
    careful = fleet.minion("careful", master, config=f"{signing}verify_master_pubkey_sign: True")
    pinned = careful.etc / "pki/minion/minion_master.pub"

    step("without the signing key, the master's key is neither trusted nor stored")
    fleet.wait("it complains", lambda: logged(careful, "master_sign.pub does not exist"))
    check(not pinned.exists(), "no key is stored")

    step("with it, signed jobs get signed returns")
    shutil.copy(master.etc / "pki/master/master_sign.pub", pinned.parent)
    master.wait_for(careful)
    equal(master.ask("careful", "cmd.run", "echo é"), {"careful": "é"})

    step("master_finger admits one master only")
    finger = careful.call("key.finger_master")
    picky = fleet.minion("picky", master, config=f"{signing}master_finger: 'aa:bb'")
    fleet.wait("it names the real fingerprint", lambda: logged(picky, finger))
    check(not (picky.etc / "pki/minion/minion_master.pub").exists(), "no key is stored")
    picky.daemon.stop()
    write(picky.etc / "minion.d/scenario.conf", f"{signing}master_finger: '{finger}'")
    picky.daemon.start()
    master.wait_for(picky)


@scenario("salt-call", "salt-key")
def minion_refused(fleet: Fleet) -> None:
    """The exit codes of a minion whose key is pending, and then rejected."""
    master = fleet.master(auto_accept=False)
    web1 = fleet.minion("web1", master)
    fleet.wait("web1 is pending", lambda: "web1" in master.keys()["minions_pre"])

    step("salt-call runs nothing until the key is accepted")
    marker = web1.root / "ran"
    web1.salt_call("cmd.run", f"touch {marker}", code=2).says("has the minion key been accepted?")
    check(not marker.exists(), "the command did not run")
    master.salt_key("-y", "-a", "web1")
    master.wait_for(web1)

    step("a rejection by the master that it knows ends the daemon")
    web1.daemon.stop()
    master.salt_key("-y", "-r", "web1", "--include-accepted")
    web1.daemon.may_exit = True
    web1.daemon.start()
    equal(web1.daemon.child.wait(60), 77)
    web1.salt_call("test.ping", code=77)
