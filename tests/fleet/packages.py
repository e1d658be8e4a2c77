"""The packages, installed on clean hosts by following the manual's own pages."""

import os
import sys
from pathlib import Path

from .harness import TOOLS, Fleet, check, equal, run, scenario, step, write
from .machine import Machine, machine

PACKAGES = Path("/srv/packages")
SALT_PACKAGES = {
    "salt-minion": ["salt-minion", "salt-call"],
    "salt-master": ["salt-master", "salt", "salt-key", "salt-run", "salt-cp"],
}
SALT_UNIT = """
[Service]
Type=simple
KillMode={kill_mode}
ExecStart=/usr/bin/{name}

[Install]
WantedBy=multi-user.target
"""
SALT_MASTER = """
worker_pools: {default: {worker_count: 1, commands: ['*']}}
enable_fqdns_grains: False
"""
SALT_MINION = """
master: 127.0.0.1
id: web1
auth_timeout: 60
enable_fqdns_grains: False
"""
# What trees do that look after their own minion.
OWN_MINION = """
/etc/salt/minion.d/site.conf:
  file.managed:
    - contents: 'grains: {site: paris}'
salt-minion:
  service.running:
    - enable: True
    - watch:
      - file: /etc/salt/minion.d/site.conf
/usr/bin/env salt-call test.ping:
  cmd.run:
    - onchanges:
      - service: salt-minion
"""
SYNDIC_BY_DROP_IN = """
echo '{syndic_master: 127.0.0.1, syndic_master_port: 14506}' > /etc/salt/master.d/syndic.conf
printf '[Service]\\nType=exec\\nExecStart=sleep 999\\n' > /lib/systemd/system/salt-syndic.service
drop_ins=/etc/systemd/system/salt-syndic.service.d
mkdir $drop_ins
ln -s /usr/share/sylvite/drop-ins/salt-syndic.conf $drop_ins/sylvite.conf
systemctl start salt-syndic
"""


def program_of(host: Machine, unit: str) -> str:
    return host.sh(f"readlink /proc/$(systemctl show -P MainPID {unit})/exe", code=None).out


def build_packages(fleet: Fleet) -> None:
    build = [sys.executable, TOOLS.parents[1] / "packaging/build", "--quick", "--out", PACKAGES]
    binary = fleet.binaries.path("salt-minion").resolve()
    run(*build, "--binary", binary, env={**os.environ, "CARGO_NET_OFFLINE": "true"})


def adjust_waits() -> None:
    """Pauses are cut short, and patience is long. The hosts are copies of this sandbox."""
    Path("/var/lib/man-db/auto-update").unlink(missing_ok=True)
    write(
        Path("/etc/salt/minion.d/test.conf"),
        "acceptance_wait_time: 1\nrandom_reauth_delay: 1\nrecon_default: 300\nrecon_max: 1000\n",
    )
    write(Path("/etc/salt/master.d/test.conf"), "timeout: 60\n")


def package_salt() -> None:
    """Real Salt, under the paths and unit names that its own Debian packages take."""
    programs = Path(run(TOOLS / "reference-salt").out.strip())
    for package, names in SALT_PACKAGES.items():
        root = Path("/srv/salt-packages") / package
        control = "Version: 3008.4\nArchitecture: all\nMaintainer: None\nDescription: Salt\n"
        write(root / "DEBIAN/control", f"Package: {package}\n{control}")
        kill_mode = "process" if package == "salt-minion" else "control-group"
        unit = SALT_UNIT.format(name=package, kill_mode=kill_mode)
        write(root / f"lib/systemd/system/{package}.service", unit)
        (root / "usr/bin").mkdir(parents=True)
        for name in names:
            (root / "usr/bin" / name).symlink_to(programs / name)
            write(root / f"usr/share/man/man1/{name}.1.gz", "")
            write(root / f"usr/share/bash-completion/completions/{name}", "")
        run("dpkg-deb", "--build", root, PACKAGES / f"{package}.deb")


@scenario()
def fresh_install(fleet: Fleet) -> None:
    """The tarball serves CI and the lab; the .deb runs a highstate, and leaves the keys behind."""
    build_packages(fleet)
    adjust_waits()
    with machine(fleet, PACKAGES) as host:
        host.sh("useradd --create-home ci")
        host.become("ci")
        host.follow("masterless.md")
        host.become("root")
        host.follow("install.md")
        host.sh("grep -c '^tokio .* MIT$' /usr/local/share/doc/sylvite/copyright")
        host.sh("rm /usr/local/bin/sylvite /usr/local/lib/systemd/system/sylvite-*; hash -r")

        host.follow("getting-started.md")
        host.follow("doctor.md")
        host.sh("systemd-analyze verify --man=no /lib/systemd/system/sylvite-*.service")

        step("a tree restarts the minion under Salt's name, and calls salt-call")
        host.sh(f"cat > /srv/salt/own.sls <<'END'\n{OWN_MINION}\nEND")
        host.sh("salt web1 state.apply own").says("Succeeded: 3 (changed=3)")
        host.until("salt web1 grains.get site", "paris")
        host.sh("salt web1 service.enable salt-minion")

        step("a syndic runs under another package's unit, through the drop-in")
        host.sh(SYNDIC_BY_DROP_IN)
        equal(program_of(host, "salt-syndic"), "/usr/bin/sylvite")

        step("the API has a unit and a man page")
        host.sh(
            "echo 'rest_cherrypy: {port: 8000, disable_ssl: True}' > /etc/salt/master.d/api.conf"
        )
        host.sh("systemctl enable --now sylvite-api && ls /usr/share/man/man1/sylvite-api.1.gz")
        equal(program_of(host, "salt-api"), "/usr/bin/sylvite")

        step("an upgrade restarts the daemons, from a job that outlives its minion")
        daemons = "systemctl show -P MainPID sylvite-master sylvite-minion salt-syndic salt-api"
        before = set(host.sh(daemons).out.split())
        host.sh(f"salt --async web1 cmd.run 'dpkg -i {PACKAGES}/*.deb && touch /upgraded'")
        host.until("ls /upgraded", "/upgraded")
        check(not {"0", *before} & set(host.sh(daemons).out.split()), "all daemons are new")

        step("purging stops them, gives that unit back, and keeps keys and data")
        kept = (
            "cat /etc/salt/{master,minion} /etc/salt/pki/*/*.pem /etc/salt/pki/*/minions/* | cksum"
        )
        before_purge = host.sh(kept).out
        host.sh("dpkg --purge sylvite")
        equal(host.sh(kept).out, before_purge)
        host.sh("test -s /var/cache/salt/master/store.sqlite3")
        host.sh("pgrep -x sylvite", code=1)
        equal(program_of(host, "salt-syndic"), "/usr/bin/sleep")
        equal(host.sh("find /etc/systemd /usr/local/bin -lname '*sylvite*'").out, "")


@scenario(deadline=900)
def switch_and_back(fleet: Fleet) -> None:
    """A host that runs Salt's master and minion goes over, back and over again, by the manual."""
    build_packages(fleet)
    adjust_waits()
    package_salt()
    write(Path("/etc/salt/master"), SALT_MASTER)
    write(Path("/etc/salt/minion"), SALT_MINION)
    write(Path("/srv/salt/top.sls"), "base: {'*': [own]}")
    write(Path("/srv/salt/own.sls"), OWN_MINION)
    with machine(fleet, PACKAGES) as host:
        host.sh("dpkg --install salt-m*.deb; systemctl enable --now salt-master salt-minion")
        host.until("ls /etc/salt/pki/master/minions_pre", "web1")
        host.sh("mv /etc/salt/pki/master/minions_pre/web1 /etc/salt/pki/master/minions/")
        host.until("ls /etc/salt/pki/minion", "minion_master.pub")
        fingerprints = "cat /etc/salt/pki/*/*.pem /etc/salt/pki/master/minions/* | cksum"
        keys = host.sh(fingerprints).out

        def runs(unit: str) -> str:
            return program_of(host, unit)

        def install_and_check() -> None:
            check("python" in runs("salt-minion"), "Salt's minion is left alone")
            host.sh("sylvite minion", code=1).says("Salt's own daemon is running")

        def switch_the_master() -> None:
            equal([runs("salt-master"), runs("salt-minion")], ["/usr/bin/sylvite"] * 2)
            host.sh("salt web1 state.apply").says("Succeeded: 3 (changed=3)")
            host.until("salt web1 grains.get site", "paris")
            host.sh("/usr/bin/salt-call test.ping; systemctl enable salt-minion")

        def take_the_master_back() -> None:
            check("python" in runs("salt-master") and "python" in runs("salt-minion"), "it is Salt")
            equal(host.sh("find /usr/bin /usr/local/bin -lname '*sylvite'").out, "")

        def switch_many_minions() -> None:
            fleet.wait("the minion restarts", lambda: runs("salt-minion") == "/usr/bin/sylvite")
            host.sh("/usr/bin/salt-call --version").says("Sylvite")

        after = {
            "Switch many minions": switch_many_minions,
            "Install and check": install_and_check,
            "Switch the master": switch_the_master,
            "Take the master back": take_the_master_back,
        }
        for title in host.sections("moving-from-salt.md"):
            after.pop(title, lambda: None)()
        equal(list(after), [])
        equal(host.sh(fingerprints).out, keys)
