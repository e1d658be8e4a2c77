"""Trees of Sylvite masters: one fleet, minions that talk across it, and who may do what."""

from .access import let_everyone_run
from .accounts import add_user
from .harness import ROOT, Fleet, Master, Minion, by_id, check, equal, lines, run, scenario, step

PEER = "peer: {'minion.*': [grains.get, test.echo]}\n"
FORWARD = "syndic_forward: [peer, mine]\n"
# A wait for a syndic that should not happen would outlast the test's patience.
TOP = """
order_masters: True
syndic_wait: 600
peer: {'minion.*': [grains.get, test.ping]}
nodegroups: {south: 'G@site:lyon'}
mine_get: {'.*': [site, for_paris, local]}
publisher_acl:
  ann:
    - N@south: [test.echo]
"""
MINE = """
mine_functions:
  site: {mine_function: grains.get, key: site}
  local: {mine_function: test.echo, text: stays}
  unlisted: {mine_function: test.echo, text: hidden}
  for_paris:
    - mine_function: test.echo
    - text: bonjour
    - allow_tgt: 'site:paris'
    - allow_tgt_type: grain
"""
PILLAR = {"top.sls": "base: {'*': [tier]}", "tier.sls": "tier: deep"}
DEPLOY = {
    "deploy.sls": """
        {% if grains.id == 'minion2' %}
        database: {cmd.run: [name: 'sleep 0.5; echo database >> /srv/order']}
        {% else %}
        serve:
          cmd.run:
            - name: echo serve >> /srv/order
            - require: [remote: {tgt: 'site:lyon', tgt_type: grain, id: database}]
        {% endif %}
    """,
    "orch.sls": "everywhere: {salt.function: [name: test.ping, tgt: 'minion*']}",
}


def site(fleet: Fleet, minion_id: str, master: Master, place: str, name: str = "") -> Minion:
    return fleet.minion(minion_id, master, grains={"site": place}, config=MINE, name=name)


@scenario("salt-syndic", "salt-run", "salt-key", "salt-call")
def tiers(fleet: Fleet) -> None:
    """Three tiers act as one fleet, within each master's rules."""
    ann = add_user("ann")
    let_everyone_run(fleet.binaries.path("salt"))
    top = fleet.master("top", config=TOP, states=DEPLOY)
    roots = f"file_roots: {{base: [{top.root}/states]}}\n"
    paris = fleet.syndic("paris", top, config=PEER + FORWARD + roots)
    middle = fleet.syndic("middle", top, config=f"order_masters: True\n{PEER}{FORWARD}")
    only_own = "mine_get: {minion2: ['.*'], 'minion.*': [site, for_paris, unlisted]}\n"
    lyon = fleet.syndic("lyon", middle, config=PEER + FORWARD + roots + only_own, pillar=PILLAR)
    closed = fleet.syndic("closed", top, config=PEER)
    minion1, minion2 = site(fleet, "minion1", paris, "paris"), site(fleet, "minion2", lyon, "lyon")
    minion3 = site(fleet, "minion3", closed, "nice")
    everyone = ["minion1", "minion2", "minion3"]
    top.wait_for(minion1, minion2, minion3)

    step("the top knows every minion, and waits for no syndic")
    equal(top.ask("*", "test.ping"), dict.fromkeys(everyone, True))
    equal(top.runner("manage.status"), {"up": everyone, "down": []})
    equal(top.salt_run("--out=newline_values_only", "manage.present").out.split(), everyone)
    equal(top.runner("manage.syndics")["middle"]["minions"], ["minion2"])
    equal(top.salt("--preview-target", "-G", "site:lyon").out.split(), ["-", "minion2"])
    top.salt("-G", "site:oslo", "test.ping", code=2).says("No minions matched the target")
    equal(top.ask("-I", "tier:deep", "test.ping"), {"minion2": True})
    top.salt("-I", "tier:none", "test.ping", code=2).says("No minions matched the target")
    top.salt("minion2", "grains.setval", "colour", "red")
    equal(top.ask("-G", "colour:red", "test.ping"), {"minion2": True})

    step("batches, orchestration and remote requisites cover them")
    top.salt("--batch=1", "*", "test.echo", "in-turn").says(*(f"{it}:\n" for it in everyone))
    top.salt_run("state.orchestrate", "orch").says("ran on minion1, minion2, minion3")
    applied = top.ask("-L", "minion1,minion2", "state.apply", "deploy")
    check(by_id(applied["minion1"])["serve"]["result"], "the waiting state ran")
    equal(lines(ROOT.parent / "order"), ["database", "serve"])

    step("a user's limits at the top hold at the bottom")
    equal(top.ask("minion2", "test.echo", "allowed", **ann), {"minion2": "allowed"})
    top.salt("minion*", "test.echo", "x", code=1, **ann).says("No rule in publisher_acl lets ann")
    # Only the lower masters can tell whom this matches.
    denied = top.salt("-C", "I@tier:deep or minion1", "test.echo", "x", code=None, **ann)
    denied.says("minion2:\n    x", "not run under paris", "lets ann run test.echo on minion1")
    check("minion1:\n    x" not in denied.out and denied.code != 0, "minion1 did not run it")

    across_tiers(top, minion1, minion2, minion3)
    speaking_for_others(fleet, top, closed)


def across_tiers(top: Master, minion1: Minion, minion2: Minion, minion3: Minion) -> None:
    step("a peer call reaches the whole tree if its masters forward it, and each allows it")
    sites = {"minion1": "paris", "minion2": "lyon", "minion3": "nice"}
    for minion in (minion1, minion2):
        equal(minion.call("publish.publish", "*", "grains.get", "site", "timeout=60"), sites)
    equal(minion3.call("publish.publish", "*", "grains.get", "site"), {"minion3": "nice"})
    equal(minion1.call("publish.publish", "*", "test.echo", "not-at-the-top"), {})
    equal(minion1.call("publish.publish", "*", "test.ping"), {})

    step("so does the mine, with its rules")
    top.salt("*", "mine.update")
    equal(minion1.call("mine.get", "*", "site"), {"minion1": "paris", "minion2": "lyon"})
    equal(minion2.call("mine.get", "site:paris", "site", "grain"), {"minion1": "paris"})
    equal(minion3.call("mine.get", "*", "site"), {"minion3": "nice"})
    equal(minion1.call("mine.get", "minion2", "for_paris"), {"minion2": "bonjour"})
    equal(minion2.call("mine.get", "minion1", "for_paris"), {})
    equal(minion1.call("mine.get", "minion2", "unlisted"), {})
    equal(minion1.call("mine.get", "minion2", "local"), {})
    equal(minion2.call("mine.get", "minion1", "local"), {"minion1": "stays"})


def speaking_for_others(fleet: Fleet, top: Master, closed: Master) -> None:
    step("a minion's event reaches the top, but a syndic speaks only for its own")
    heard = top.spawn("salt-run", "state.event", "app/*")
    forged = "{id: minion1}"

    def has_heard_minion3() -> bool:
        closed.salt_run("event.send", "app/forged", forged)
        closed.salt("minion3", "event.send", "app/true")
        return any(line.startswith("app/true") for line in lines(heard.log))

    fleet.wait("the top has the event", has_heard_minion3)
    check(not any("app/forged" in line for line in lines(heard.log)), "the forged one is not fired")
    heard.stop()

    step("one id under two syndics is reported, and the first keeps it")
    closed.wait_for(site(fleet, "minion1", closed, "nowhere", name="impostor"))
    conflicts = fleet.wait("it is known", lambda: top.runner("manage.syndics")["closed"]["conflicts"])
    check("under paris and, with another key, under closed" in conflicts["minion1"], "it is named")
    asked = top.salt("--out=json", "minion1", "grains.get", "site").says("minion1 is in use")
    equal(asked.json(), {"minion1": "paris"})
    dropped = "closed does not speak for minion1"
    fleet.wait("its return is dropped", lambda: dropped in top.daemon.log.read_text())

    step("a syndic's minions go with its key")
    run(*top.command("salt-key", "-y", "-d", "middle"))
    check("minion2" not in top.runner("mine.get", "*", "site"), "its mine is erased")


@scenario("salt-syndic", "salt-run")
def syndic_mandate(fleet: Fleet) -> None:
    """With syndic_minions, only the listed keys are syndics, each for its own ids."""
    top = fleet.master("top", config="order_masters: True\nsyndic_minions: {paris: ['par-*']}")
    paris, rogue = fleet.syndic("paris", top), fleet.syndic("rogue", top)
    own, stray = fleet.minion("par-web", paris), fleet.minion("lyon-web", paris)
    paris.wait_for(own, stray)
    rogue.wait_for(fleet.minion("par-db", rogue))
    top.wait_for(own)
    log = top.daemon.log
    for complaint in ("does not give it that id", "syndic_minions leaves it out"):
        fleet.wait("the top says so", lambda complaint=complaint: complaint in log.read_text())
    equal(top.runner("manage.syndics").keys(), {"paris"})
    equal(top.ask("*-*", "test.ping"), {"par-web": True})
    equal(rogue.runner("jobs.list_jobs", "search_target=*-[*]"), {})
