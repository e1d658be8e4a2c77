"""`remote` requisites. The minions share a file system, so files show what ran before what."""

import json
from pathlib import Path
from typing import Any

from .harness import (
    ROOT,
    TOOLS,
    Binaries,
    Fleet,
    Master,
    Minion,
    by_id,
    check,
    equal,
    run,
    scenario,
    step,
)

MARKS = ROOT / "marks"
Results = dict[str, dict[str, dict]]


def remote(tgt: object, state_id: str, **more: object) -> dict:
    return {"remote": {"tgt": tgt, "id": state_id, **more}}


def state(function: str, **arguments: object) -> dict:
    return {function: [{name: value} for name, value in arguments.items()]}


def after(*targets: dict, keyword: str = "require", **more: object) -> dict:
    return state("test.succeed_with_changes", **{keyword: list(targets)}, **more)


def touch(mark: str, **more: object) -> dict:
    return state("cmd.run", name=f"touch {MARKS / mark}", **more)


def until(mark: str, first: str = "true") -> dict:
    return state("cmd.run", name=f"{first}; until [ -e {MARKS / mark} ]; do sleep 0.05; done")


def by_minion(**trees: dict | str) -> str:
    """An SLS file in which each minion sees only its own states."""
    texts = {id: it if isinstance(it, str) else json.dumps(it) for id, it in trees.items()}
    return "".join(
        f"{{% if grains.id == '{id}' %}}\n{text}\n{{% endif %}}\n" for id, text in texts.items()
    )


def results(answers: dict[str, Any]) -> Results:
    return {id: by_id(it) if isinstance(it, dict) else it for id, it in answers.items()}


def failed(result: dict, reason: str) -> None:
    equal((result["result"], result["changes"]), (False, {}))
    check(reason in result["comment"], f"{result['comment']!r} says {reason!r}")


def ran(states: dict[str, dict], *ids: str) -> list[bool]:
    return [bool(states[id]["changes"]) for id in ids]


def start(master: Master, *arguments: object) -> str:
    return master.salt("--async", *arguments).out.split()[-1]


def outcome(fleet: Fleet, master: Master, jid: str, minion: str) -> dict[str, dict]:
    def returned() -> object:
        return master.runner("jobs.lookup_jid", jid, quiet=True).get(minion)

    return by_id(fleet.wait(f"{minion} returns", returned))


OK = state("test.succeed_without_changes")
CHANGE = state("test.succeed_with_changes")
FAIL = state("test.fail_without_changes")
DATABASES = remote("role:db", "schema", tgt_type="grain")
# The databases have no `remote`. They need `early` to begin, and `serve` to end.
DATABASE = {"begin": until("early"), "schema": CHANGE, "quiet": OK}
DEPLOY = by_minion(
    db1=DATABASE | {"mixed": FAIL, "end": until("served")},
    db2=DATABASE | {"mixed": OK, "end": until("served")},
    web1={
        "aside": after(remote("db1", "end"), parallel=True),
        "early": touch("early"),
        "serve": touch("served", require=[DATABASES]),
        "reload": state("cmd.wait", name="true", watch=[DATABASES]),
        "no_reload": state("cmd.wait", name="true", watch=[remote("db*", "quiet")]),
        "changed": after(DATABASES, keyword="onchanges"),
        "unchanged": after(remote(["db1", "db2"], "quiet", tgt_type="list"), keyword="onchanges"),
        "rescue": after(remote("db*", "mixed"), keyword="onfail"),
        "no_rescue": after(remote("db2", "mixed"), keyword="onfail"),
        "either": after(remote("db*", "mixed"), keyword="require_any"),
        "both": after(remote("db*", "mixed")),
        "exact": after(remote("secret:db1", "schema", tgt_type="pillar")),
        "guess": after(remote("secret:db*", "schema", tgt_type="pillar")),
        "own": after(remote("web1", "early")),
    },
)
CYCLE = by_minion(
    db1={"notify": touch("cycle", require=[remote("web1", "late")]), "schema": OK},
    db2={"bystander": OK},
    web1={"first": touch("cycle"), "serve": after(remote("db1", "schema")), "late": OK},
)
FAULTS = by_minion(
    db1={"stop": state("test.fail_without_changes", failhard=True), "schema": OK},
    db2="{{ nonsense() }}",
    web1={
        "nobody": after(remote("mail*", "schema")),
        "lacks": after(remote("db1", "shema"), keyword="onchanges"),
        "halted": after(remote("db1", "schema")),
        "broken": after(remote("db2", "schema"), keyword="onfail"),
        "unharmed": CHANGE,
    },
)
PLAIN = by_minion(
    db1={"before": after(remote("web1", "free")), "schema": CHANGE},
    web1={"free": OK, "serve": after(remote("db1", "schema"), keyword="onchanges")},
)
SLOW = by_minion(
    db1={"early": CHANGE, "schema": until("go", first=f"touch {MARKS}/begun")},
    web1={
        "first": touch("first", require=[remote("db1", "early")]),
        "serve": after(remote("db1", "schema", timeout="TIMEOUT")),
        "again": after(remote("db1", "early", timeout=99), keyword="onchanges"),
    },
).replace('"TIMEOUT"', "{{ pillar.get('timeout') | json }}")
# The first state of `half` runs, and `failhard` ends the run before its second.
HALF = state("test.nop", names=[{"one": [{"order": 1}]}, {"two": [{"order": "last"}]}])
CUT = by_minion(
    db1={"half": HALF, "quiet": OK, "stop": state("test.fail_without_changes", failhard=True)},
    web1={"whole": after(remote("db1", "half")), "unseen": after(remote("db1", "quiet"))},
)
BOTH = {"both": state("salt.state", tgt="db1,web1", tgt_type="list", sls="plain")}
BUSY = {"busy": state("salt.function", name="test.sleep", tgt="db1", arg=[1])}
MISTAKES = """
a:
  test.nop:
    - prereq:
      - remote: {tgt: db1, id: x}
    - require_in:
      - remote: {tgt: db1, id: x}
    - require:
      - remote: {tgt: db1}
      - remote: {tgt: db1, id: x, tgt_typ: glob}
      - remote: {tgt: db1, id: x, tgt_type: grains}
"""
PILLAR = {"top.sls": "base: {'*': [secret]}", "secret.sls": "secret: {{ grains.id }}"}


def gather(master: Master, *minions: Minion) -> None:
    """A ping that comes too early costs its whole timeout."""
    for minion in minions:
        log = minion.daemon.log
        master.fleet.wait(f"{minion.id} is ready", lambda log=log: "is ready" in log.read_text())
    master.wait_for(*minions)


def clear_marks() -> None:
    MARKS.mkdir(exist_ok=True)
    for mark in MARKS.iterdir():
        mark.unlink()


@scenario("salt-run", "salt-call")
def remote_requisites(fleet: Fleet) -> None:
    """States wait for states on other minions; cycles are refused; each fault has its reason."""
    trees = {"deploy": DEPLOY, "cycle": CYCLE, "faults": FAULTS, "plain": PLAIN, "slow": SLOW}
    trees |= {
        "step": json.dumps(BOTH),
        "turns": json.dumps(BUSY | BOTH),
        "mistakes": MISTAKES,
        "cut": CUT,
    }
    master = fleet.master(states={f"{name}.sls": it for name, it in trees.items()}, pillar=PILLAR)
    db1, db2 = (fleet.minion(id, master, grains={"role": "db"}) for id in ("db1", "db2"))
    web1 = fleet.minion("web1", master)
    gather(master, db1, db2, web1)
    clear_marks()

    def apply(*arguments: object, tgt: str = "db1,db2,web1", code: int = 1) -> Results:
        return results(master.ask("-L", tgt, "state.apply", *arguments, code=code, quiet=True))

    step("all start at once, and an ID is reported as soon as it has finished")
    web = apply("deploy")["web1"]
    equal(ran(web, "aside", "serve", "reload", "changed", "rescue"), [True] * 5)
    equal(ran(web, "either", "exact", "own"), [True] * 3)
    equal(ran(web, "no_reload", "unchanged", "no_rescue"), [False] * 3)
    equal([id for id, it in web.items() if not it["result"]], ["both", "guess"])
    failed(web["both"], "One or more requisite failed: mixed on db1")
    failed(web["guess"], "the target matches no minion")
    equal(web["serve"]["__remote__"][0]["minions"], ["db1", "db2"])

    step("a cycle through the run orders is refused before any state on it runs")
    answers = apply("cycle")
    path = (
        "db1:schema -(runs after)-> db1:notify -(require)-> "
        "web1:late -(runs after)-> web1:serve -(require)-> db1:schema"
    )
    refusal = [f"Recursive requisites were found across minions: {path}"]
    equal((answers["db1"], answers["web1"]), (refusal, refusal))
    check(answers["db2"]["bystander"]["result"], "a minion without remote runs")
    check(not (MARKS / "cycle").exists(), "no state on the cycle ran")

    step("faults fail only the states that wait")
    web = apply("faults")["web1"]
    failed(web["nobody"], "Cannot wait for schema on mail*: the target matches no minion")
    failed(web["lacks"], "db1 has no state with the ID 'shema'")
    failed(web["halted"], "ended its run before")
    failed(web["broken"], "db2 gave no results: its states did not compile")
    equal(ran(web, "unharmed"), [True])
    failed(apply("plain", tgt="web1")["web1"]["serve"], "a minion that is outside this job")

    step("both directions, in a dry run and in a step of an orchestration")
    web = apply("plain", "test=True", tgt="db1,web1", code=0)["web1"]
    equal((web["serve"]["result"], ran(web, "serve")), (None, [True]))
    both = by_id(*master.runner("state.orchestrate", "step", quiet=True)["data"].values())["both"]
    equal(ran(by_id(both["changes"]["ret"]["web1"]), "serve"), [True])

    step("a parallel step waits for its minion that is busy with another")
    busy = by_id(
        *master.runner("state.orchestrate", "turns", "parallel=True", quiet=True)["data"].values()
    )
    equal(ran(by_id(busy["both"]["changes"]["ret"]["web1"]), "serve"), [True])

    step("an earlier batch counts, and a later one is a fault")
    (MARKS / "go").touch()
    master.salt("-b1", "-L", "db1,web1", "state.apply", "slow").says("Succeeded: 3")
    master.salt("-b1", "-L", "db1,web1", "state.apply", "plain", code=2).says("in a later batch")

    step("so does what terse leaves out of its results, but not an ID that it did only half of")
    batch = ("-b1", "--static", "--out=json", "-L", "db1,web1", "state.apply", "cut", "terse=True")
    web = by_id(master.salt(*batch, code=None).json()["web1"])
    failed(web["whole"], "ended its run before")
    equal(ran(web, "unseen"), [True])

    step("salt-call, and mistakes")
    failed(
        by_id(web1.call("state.apply", "plain", code=1))["serve"], "in no job with other minions"
    )
    local = ("--local", "--file-root", master.root / "states")
    failed(by_id(web1.call(*local, "state.apply", "plain", code=1))["serve"], "without a master")
    shown = web1.call("state.show_low_sls", "plain")
    equal([*shown[1].get("onchanges")], [remote("db1", "schema")])
    web1.salt_call(*local, "state.apply", "mistakes", code=1).says(
        "'prereq' in state 'a' in SLS 'mistakes' cannot have a remote target",
        "'require_in' in state 'a' in SLS 'mistakes' cannot have a remote target",
        "it needs 'id'",
        "it has no key 'tgt_typ'",
        "grains",
        "mistakes.sls:8",
    )


@scenario("salt-run")
def remote_outages(fleet: Fleet) -> None:
    """A waiting state outlasts a restart of the master, and never waits for ever."""
    master = fleet.master(states={"slow.sls": SLOW}, config="remote_silence: 6")
    db1, web1 = fleet.minion("db1", master), fleet.minion("web1", master)
    gather(master, db1, web1)

    def begin() -> str:
        clear_marks()
        jid = start(master, "*", "state.apply", "slow", "queue=True")
        fleet.wait("both are under way", lambda: len(list(MARKS.iterdir())) == 2)
        return jid

    step("past its timeout; meanwhile salt knows that the waiting minion is at work")
    clear_marks()
    waiting = master.spawn(
        "salt", "-t1", "--out=json", "*", "state.apply", "slow", "pillar={timeout: 3}"
    )
    waiting.may_exit = True
    fleet.wait("web1 gives up", lambda: "timed out after 3 s" in waiting.log.read_text())
    (MARKS / "go").touch()
    equal(waiting.child.wait(60), 1)
    check("did not return" not in waiting.log.read_text(), "no minion is called silent")

    step("state.soft_kill ends the waiting")
    jid = begin()
    master.salt("web1", "state.soft_kill", jid)
    equal(list(outcome(fleet, master, jid, "web1")), ["first"])
    (MARKS / "go").touch()
    outcome(fleet, master, jid, "db1")

    step("the master is killed while web1 waits")
    jid = begin()
    master.daemon.kill()
    master.daemon.start()
    master.wait_until_listening()
    (MARKS / "go").touch()
    equal(ran(outcome(fleet, master, jid, "web1"), "serve", "again"), [True, True])

    step("the database's host dies while web1 waits")
    master.wait_for(db1, web1)
    jid = begin()
    worker = master.ask("db1", "saltutil.find_job", jid)["db1"]["pid"]
    db1.daemon.kill()
    run("kill", "-KILL", worker)
    web = outcome(fleet, master, jid, "web1")
    failed(web["serve"], "db1 does not answer")
    equal(ran(web, "first", "again"), [True, True])


@scenario()
def remote_salt_minion(fleet: Fleet) -> None:
    """A state cannot wait for one of Salt's own minions, and says so."""
    tree = by_minion(db1={"schema": OK}, web1={"serve": after(remote("db1", "schema"))})
    master = fleet.master(states={"plain.sls": tree}, config="remote_silence: 120")
    web1 = fleet.minion("web1", master)
    salt = Path(run(TOOLS / "reference-salt").out.strip())
    fleet.binaries = Binaries(fleet.binaries.master, salt)
    gather(master, web1, fleet.minion("db1", master))
    answers = results(master.ask("*", "state.apply", "plain", code=1))
    equal(answers["db1"]["schema"]["result"], True)
    failed(answers["web1"]["serve"], "db1 is a Salt minion")
