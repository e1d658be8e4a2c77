"""A highstate outlasts its own minion. This needs Sylvite's, and systemd."""

from pathlib import Path

from .harness import TOOLS, Fleet, Minion, Process, by_id, check, equal, scenario

UPGRADE = """
    upgrade:
      cmd.run:
        - name: cp /usr/bin/sylvite /usr/bin/next && mv /usr/bin/next /usr/bin/sylvite
    salt-minion:
      service.running:
        - watch: [cmd: upgrade]
    own binary:
      cmd.run:
        - name: readlink /proc/$PPID/exe
    /etc/fetched:
      file.managed:
        - source: salt://top.sls
"""


@scenario()
def self_upgrade(fleet: Fleet) -> None:
    """Under systemd, a highstate replaces its minion's binary, restarts it, goes on and returns."""
    states = {"top.sls": "base: {'*': [upgrade]}", "upgrade.sls": UPGRADE}
    master = fleet.master(states=states)
    web1 = Minion(fleet, "web1")
    web1.id = "web1"
    web1.configure("minion", f"id: web1\nmaster: 127.0.0.1\nmaster_port: {master.ret_port}\n", "")
    install_as_service(fleet, web1)
    master.wait_for(web1)

    def daemon() -> list[str]:
        probe = "p=$(systemctl show -P MainPID salt-minion); echo $p; readlink /proc/$p/exe"
        return master.ask("web1", "cmd.run", f"cmd={probe}")["web1"].splitlines()

    before = daemon()
    results = by_id(master.ask("-t1", "web1", "state.highstate")["web1"])
    equal([state["result"] for state in results.values()], [True] * 4)
    equal(results["salt-minion"]["comment"], "Service restarted")
    equal(results["own binary"]["changes"]["stdout"], "/usr/bin/sylvite (deleted)")
    master.wait_for(web1)
    after = daemon()
    check(after[0] != before[0] and after[1] == "/usr/bin/sylvite", "the new binary runs")


def install_as_service(fleet: Fleet, minion: Minion) -> None:
    """On a host of its own, with the unit that the packages install."""
    unit = Path(__file__).parents[2] / "packaging/systemd/sylvite-minion.service"
    script = f"""
        cp {fleet.binaries.path("salt-minion")} /usr/bin/sylvite
        rm -rf /etc/salt
        ln -s {minion.etc} /etc/salt
        cp {unit} /etc/systemd/system/
        systemctl enable --now sylvite-minion
        exec journalctl --follow --unit sylvite-minion
    """
    host = [TOOLS / "systemd-host", "--net", "--share", minion.root, "bash", "-euc", script]
    minion.daemon = Process(host, minion.root / "host.log")
    fleet.processes.append(minion.daemon)
    fleet.hosts.append(minion.daemon)
