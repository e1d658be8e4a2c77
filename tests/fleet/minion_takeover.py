"""A minion changes hands between Salt and Sylvite, on the same folders."""

from pathlib import Path

from .harness import TOOLS, Binaries, Fleet, Master, equal, lines, run, scenario, step


def lift_native_mark(master: Master) -> None:
    """The step that a key needs to go back to Salt's wire, as the master's log gives it."""
    mark = master.etc / "pki/master/minions_native/web1"
    if mark.exists():
        master.fleet.wait(
            "the master names the step",
            lambda: any(f"remove {mark}" in line for line in lines(master.daemon.log)),
        )
        mark.unlink()


@scenario("salt-key")
def minion_takeover(fleet: Fleet) -> None:
    """Salt's minion, ours and Salt's again run on one key, accepted once, and keep their grains."""
    salt, ours = Path(run(TOOLS / "reference-salt").out.strip()), fleet.binaries.minion
    master = fleet.master(auto_accept=False)
    fleet.binaries = Binaries(fleet.binaries.master, salt)
    web1 = fleet.minion("web1", master)
    fleet.wait("web1 is pending", lambda: master.keys()["minions_pre"] == ["web1"])
    master.salt_key("-y", "-a", "web1")
    master.wait_for(web1)

    for turn, successor in enumerate((ours, salt), 1):
        step(f"{successor} takes over")
        master.salt("web1", "grains.setval", "turn", turn)
        web1.daemon.stop()
        fleet.binaries = Binaries(fleet.binaries.master, successor)
        web1.daemon = web1.spawn("salt-minion")
        if successor == salt:
            lift_native_mark(master)
        master.wait_for(web1)
        equal([ids for ids in master.keys().values() if ids], [["web1"]])
        equal(master.ask("web1", "grains.get", "turn"), {"web1": turn})
