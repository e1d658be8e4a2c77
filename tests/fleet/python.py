"""Custom Python modules in a fleet, and a published Salt extension."""

from pathlib import Path

from .harness import ROOT, Fleet, Node, by_id, check, equal, lines, run, scenario, step, write

STATES = {
    "top.sls": "base: {'*': [main]}",
    "main.sls": "{{ salt['shop.word']() }}-{{ grains['rack'] }}-{{ pillar['rack'] }}: test.nop",
    "_modules/shop.py": """
        import os
        import time

        def word():
            return "tea"

        def hang():
            with open("/srv/fleet/hanging", "w") as file:
                print(os.getpid(), file=file)
            time.sleep(600)
    """,
    "_grains/rack.py": """
        def rack():
            return {"rack": "r" + __opts__["id"][-1]}
    """,
    "_pillar/racks.py": """
        import salt.loader

        def ext_pillar(minion_id, pillar, **racks):
            match = salt.loader.matchers({"id": minion_id, "grains": __grains__})
            found = [name for name, tgt in racks.items() if match["compound_match.match"](tgt)]
            return {"rack": "".join(found)}
    """,
    "_runners/fleet.py": """
        import salt.client

        def words(tgt):
            __jid_event__.fire_event({"message": "asking around"}, "progress")
            words = salt.client.LocalClient().cmd(tgt, "shop.word")
            return {"words": words, "up": __salt__["manage.up"]()}
    """,
    "_returners/audit.py": """
        def returner(ret):
            with open("/srv/fleet/audit", "a") as file:
                print(ret["id"], ret["fun"], ret["return"], ret.get("ret_kwargs"), file=file)
    """,
    "_beacons/counter.py": """
        import salt.utils.beacons

        def validate(config):
            return "limit" in salt.utils.beacons.list_to_dict(config), "It needs a limit"

        def beacon(config):
            __context__["looks"] = __context__.get("looks", 0) + 1
            limit = salt.utils.beacons.list_to_dict(config)["limit"]
            return [{"tag": "reached", "looks": limit}] if __context__["looks"] == limit else []
    """,
    "react.sls": """
        #!py
        def run():
            command = f"echo {data['looks']} > /srv/fleet/reacted"
            return {"note": {"local.cmd.run": [{"tgt": data["id"]}, {"arg": [command]}]}}
    """,
}
PILLAR = {"top.sls": "base: {'*': [data]}", "data.sls": "drink: {{ salt['shop.word']() }}"}
MASTER = """
ext_pillar: [racks: {left: 'G@rack:r1 and web*', right: 'G@rack:r2'}]
reactor: ['salt/beacon/*/counter/reached': [salt://react.sls]]
"""
EXTENSION = "saltext.apache==1.0.1"


def children(node: Node) -> list[str]:
    tasks = Path(f"/proc/{node.daemon.child.pid}/task").glob("*/children")
    return [pid for task in tasks for pid in task.read_text().split()]


def is_running(pid: str) -> bool:
    return any(line.split()[1] != "Z" for line in lines(Path("/proc", pid, "status"))[2:3])


@scenario("salt-run")
def python_modules(fleet: Fleet) -> None:
    """Syncing, pillar, runners, returners, beacons and overrides, and no interpreter left idle."""
    master = fleet.master(config=MASTER, states=STATES, pillar=PILLAR)

    step("the master syncs its own modules, which pillar then uses")
    synced = master.runner("saltutil.sync_all")
    equal([synced["runners"], synced["pillar"]], [["runners.fleet"], ["pillar.racks"]])
    web1 = fleet.minion("web1", master)
    master.wait_for(web1)

    def ask(*arguments: str, code: int = 0) -> object:
        return master.ask("web1", *arguments, code=code)["web1"]

    equal(ask("match.pillar", "drink:tea"), True)

    step("a highstate syncs first, and new grains reach its pillar and the master's targeting")
    equal(list(by_id(ask("state.apply"))), ["tea-r1-left"])
    equal(master.ask("-G", "rack:r1", "test.ping"), {"web1": True})

    step("a runner calls minions and other runners")
    report = master.salt_run("--out=json", "fleet.words", "*").says("asking around").json()
    equal([report["words"], report["up"]], [{"web1": "tea"}, ["web1"]])

    step("a returner gets the result, even of a function that the daemon could answer itself")
    ask("test.ping", "--return", "audit,absent", "--return_kwargs", "{to: file}")
    audit = fleet.wait("it is written", lambda: lines(ROOT / "audit"))
    equal(audit, ["web1 test.ping True {'to': 'file'}"])

    step("such a function yields to an override")
    write(master.root / "states/_modules/test.py", "def ping(): return 'pong'")
    equal(ask("saltutil.sync_modules"), ["modules.test"])
    equal([ask("test.ping"), ask("test.echo", "built-in")], ["pong", "built-in"])

    step("a beacon keeps its context between looks, and a Python reactor hears it")
    check("It needs a limit" in str(ask("beacons.add", "counter", "[]", code=1)), "it is refused")
    ask("beacons.add", "counter", "[{limit: 3}, {interval: 0.1}]")
    equal(fleet.wait("the reactor acts", lambda: lines(ROOT / "reacted")), ["3"])
    ask("beacons.delete", "counter")

    step("killing a job ends its interpreter")
    jid = master.salt("--async", "web1", "shop.hang").out.split()[-1]
    [pid] = fleet.wait("it hangs", lambda: lines(ROOT / "hanging"))
    check(is_running(pid), "the interpreter is there")
    ask("saltutil.kill_job", jid)
    fleet.wait("the interpreter ends", lambda: not is_running(pid))

    step("idle daemons hold no interpreter")
    fleet.wait("they have no children", lambda: not children(web1) + children(master))


@scenario("salt-call", download=f'python3 -m pip install --no-deps --target "$1" {EXTENSION}')
def python_extension(fleet: Fleet) -> None:
    """A Salt extension from PyPI runs with no Salt installed."""
    settings = f"{{file_client: local, id: solo, python_path: [{fleet.downloads}]}}"
    write(ROOT / "solo/minion", settings)
    # The extension loads only where Apache's control program is.
    for name in ("apachectl", "apache2ctl"):
        Path("/usr/local/bin", name).touch(0o755)
    site = ROOT / "site.conf"
    config = "[{VirtualHost: {this: '*:80', ServerName: [example.test]}}]"

    def apply(*more: str) -> dict:
        command = [fleet.binaries.path("salt-call"), "-c", ROOT / "solo", "--out=json"]
        state = ["state.single", "apache.configfile", site, f"config={config}", *more]
        return by_id(run(*command, *state).json()["local"])[str(site)]

    step("its state previews, then writes through its own execution module, then is quiet")
    equal([apply("test=True")["result"], site.exists()], [None, False])
    check(apply()["changes"], "it reports a change")
    equal(
        site.read_text().split(),
        "<VirtualHost *:80> ServerName example.test </VirtualHost>".split(),
    )
    equal(apply()["changes"], {})
