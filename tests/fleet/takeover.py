"""A master changes hands between Salt and Sylvite, on the same folders."""

from pathlib import Path

from .access import MINE
from .harness import TOOLS, Binaries, Fleet, equal, run, scenario, step

PILLAR = {"top.sls": "base: {web1: [web]}", "web.sls": "tier: front"}


def change_hands(fleet: Fleet, release: str, first: str) -> None:
    """Starts with one of the two, goes over to the other, and comes back."""
    salt = Path(run(TOOLS / "reference-salt", release).out.strip())
    order = [salt, fleet.binaries.master][:: 1 if first == "salt" else -1]
    minion_bin = fleet.binaries.minion
    fleet.binaries = Binaries(order[0], minion_bin)
    master = fleet.master(auto_accept=False, pillar=PILLAR)
    web1 = fleet.minion("web1", master, config=MINE, grains={"site": "paris"})
    fleet.wait("web1 is pending", lambda: master.keys()["minions_pre"] == ["web1"])
    master.salt_key("-y", "-a", "web1")
    master.wait_for(web1)
    fleet.wait("the mine is filled", lambda: master.runner("mine.get", "*", "site"))

    for successor in (order[1], order[0]):
        step(f"{successor} takes over, and the minion carries on")
        master.daemon.stop()
        fleet.binaries = Binaries(successor, minion_bin)
        master.daemon = master.spawn("salt-master")
        master.wait_until_listening()
        master.wait_for(web1)
        equal([ids for ids in master.keys().values() if ids], [["web1"]])
        if successor == salt:
            master.salt("web1", "saltutil.refresh_pillar", "wait=True")
        else:
            equal(master.runner("mine.get", "*", "site"), {"web1": "paris"})
        equal(master.ask("-C", "G@site:paris and I@tier:front", "test.ping"), {"web1": True})


@scenario("salt-key", "salt-run")
def takeover(fleet: Fleet) -> None:
    """Sylvite takes over from Salt 3008 and hands back; no key is accepted twice."""
    change_hands(fleet, "3008", first="salt")


@scenario("salt-key", "salt-run")
def takeover_3006(fleet: Fleet) -> None:
    """The same with Salt 3006."""
    change_hands(fleet, "3006", first="salt")


@scenario("salt-key", "salt-run")
def handover(fleet: Fleet) -> None:
    """Salt 3008 runs on folders that Sylvite made, and hands back."""
    change_hands(fleet, "3008", first="sylvite")


@scenario()
def salts_own_commands(fleet: Fleet) -> None:
    """The `salt` commands of Salt 3008 and 3006 can drive the master."""
    for release, framing in (("3008", False), ("3006", True)):
        salt = Path(run(TOOLS / "reference-salt", release).out.strip()) / "salt"
        master = fleet.master(release, config=f"job_folders: True\nevents_for_3006: {framing}")
        minion = fleet.minion(f"web{release}", master)
        master.wait_for(minion)
        answers = run(salt, "-c", master.etc, "--out=json", "*", "test.echo", "hello").json()
        equal(answers, {minion.id: "hello"})
