"""Orchestrations that run in parallel, roll, are resumed, are torn down, and are drawn."""

import hashlib
import json
import re
from typing import Any

from .harness import (
    ROOT,
    Fleet,
    Master,
    Minion,
    Process,
    check,
    equal,
    lines,
    run,
    scenario,
    step,
    write,
)
from .orchestrate import orchestration, steps_of

LOG = ROOT / "log"
# A piece of work is known as WORD.MINION. It lasts while a file of that name is in hold/, and
# fails if one is in fail/.
WORK = """
    cd /srv/fleet
    echo "start $1" >> log
    while [ -e "hold/$1" ]; do sleep 0.05; done
    echo "end $1" >> log
    test ! -e "fail/$1"
"""
# No wait but one that a step or a command shortens can run out within a scenario's patience.
CONFIG = """
    timeout: 600
    gather_job_timeout: 4
    external_auth:
      file:
        ^filename: /srv/fleet/users
        ^hashtype: sha256
        ann: ['@runner']
        root: ['@runner']
"""
STATES = {
    f"{word}.sls": f"""
        prepare:
          test.nop
        work:
          cmd.run:
            - name: sh /srv/fleet/work {{{{ pillar.word }}}}{suffix}.{{{{ grains.id }}}}
            - require: [prepare]
    """
    for word, suffix in (("up", ""), ("down", "-down"))
}
STATES["tiers.sls"] = """
    {% do salt['file.touch']('/srv/fleet/rendered-' ~ grains.id) %}
    include: [up]
    {% if grains.id != 'db1' %}
    extend:
      work:
        cmd: [require: [remote: {tgt: db1, id: work}]]
    {% endif %}
"""


def start_fleet(fleet: Fleet) -> tuple[Master, dict[str, Minion]]:
    write(ROOT / "work", WORK)
    secret = hashlib.sha256(b"secret").hexdigest()
    write(ROOT / "users", f"ann:{secret}\nroot:{secret}\n")
    master = fleet.master(states=STATES, config=CONFIG)
    minions = {name: fleet.minion(name, master) for name in ("db1", "web1", "web2", "web3")}
    master.wait_for(*minions.values())
    return master, minions


def plan(master: Master, **steps: dict[str, Any]) -> None:
    """Writes orch.sls, in which each step does the work named after it, and empties the log."""
    high = {}
    for name, given in steps.items():
        arguments = {"sls": "up", "pillar": {"word": name}, **given}
        high[name] = {"salt.state": [{key: value} for key, value in arguments.items()]}
    write(master.root / "states/orch.sls", json.dumps(high, indent=1))
    forget()


def forget() -> None:
    LOG.unlink(missing_ok=True)


def mark(folder: str, *works: str) -> None:
    """Leaves these works, and no others, in hold/ or fail/."""
    for work in works:
        write(ROOT / folder / work, "")
    for path in (ROOT / folder).glob("*"):
        if path.name not in works:
            path.unlink()


def works(edge: str = "start") -> list[str]:
    return [line.split()[1] for line in lines(LOG) if line.startswith(edge)]


def results(steps: dict[str, dict]) -> dict[str, bool | None]:
    return {name: result["result"] for name, result in steps.items()}


def launch(master: Master, jid: str, *arguments: str) -> Process:
    options = (f"--jid={jid}", "--out=json", f"--out-file={ROOT / jid}")
    process = master.spawn("salt-run", *options, "state.orchestrate", *arguments)
    process.may_exit = True
    return process


def finish(fleet: Fleet, process: Process, jid: str, code: int = 0) -> dict[str, dict]:
    fleet.wait(f"{jid} ends", lambda: process.child.poll() is not None)
    equal(process.child.returncode, code)
    return steps_of(json.loads((ROOT / jid).read_text()))


def report(master: Master, jid: str) -> str:
    page = master.salt_run("jobs.report", jid, quiet=True).out
    check(page.startswith("<!DOCTYPE html>") and page.endswith("</html>\n"), "it is a page alone")
    return page


def nodes(page: str) -> list[tuple[str, str]]:
    """The status and the ID of each node in a report's graphs."""
    return re.findall(r'class="node (\w+)[^>]*><title>(.*)', page)


@scenario("salt-run", "sylvite")
def rollout(fleet: Fleet) -> None:
    """Steps run side by side, roll and stop, are torn down, and are drawn."""
    master, minions = start_fleet(fleet)
    in_parallel(fleet, master)
    sharing(fleet, master)
    rolling(master)
    tearing_down(master)
    pictures(master)
    minions["web3"].daemon.kill()
    with_a_dead_minion(fleet, master)


def in_parallel(fleet: Fleet, master: Master) -> None:
    step("steps start together, and wait only on the minions that they share")
    plan(
        master,
        a={"tgt": "web[12]"},
        gate={"tgt": "db1"},
        b={"tgt": ["web3", "web2", "web1"], "tgt_type": "list", "require": ["gate"]},
        last={"tgt": "db1", "require": ["a", "b"]},
    )
    mark("hold", "a.web1", "a.web2", "gate.db1")
    process = launch(master, "parallel", "orch", "parallel=True")
    fleet.wait("two steps run", lambda: sorted(works()) == ["a.web1", "a.web2", "gate.db1"])
    mark("hold", "a.web1", "a.web2")
    fleet.wait("b has had its free minion", lambda: "b.web3" in works("end"))
    mark("hold", "a.web1")
    fleet.wait("b has had the one that a gave up", lambda: "b.web2" in works("end"))
    equal(works()[3:], ["b.web3", "b.web2"])
    mark("hold")
    equal(set(results(finish(fleet, process, "parallel")).values()), {True})
    equal(works()[5:], ["b.web1", "last.db1"])

    step("batches and whole steps on the same minions never overlap, and a failure frees its turn")
    plan(master, a={"tgt": "web*", "batch": 2}, b={"tgt": "*"}, c={"tgt": "web*", "subset": 2})
    mark("fail", "b.web2")
    steps = orchestration(master, "orch", "parallel=True", code=1)
    equal(results(steps), {"a": True, "b": False, "c": True})
    equal((steps["b"]["comment"], len(works())), ("Run failed on minions: web2", 9))
    for minion in ("web1", "web2", "web3"):
        edges = [line.split()[0] for line in lines(LOG) if line.endswith(minion)]
        equal(edges, ["start", "end"] * (len(edges) // 2))


def sharing(fleet: Fleet, master: Master) -> None:
    step("the steps of an inner orchestration take their turns too")
    plan(master, inner={"tgt": "web[12]"})
    (master.root / "states/orch.sls").rename(master.root / "states/inner.sls")
    write(
        master.root / "states/orch.sls",
        """
        outer:
          salt.state: [{tgt: web1}, {sls: up}, {pillar: {word: outer}}]
        gate:
          salt.state: [{tgt: db1}, {sls: up}, {pillar: {word: gate}}]
        nested:
          salt.runner: [{name: state.orchestrate}, {mods: inner}, {require: [gate]}]
        """,
    )
    mark("fail")
    mark("hold", "outer.web1", "gate.db1")
    process = launch(master, "nested", "orch", "parallel=True")
    fleet.wait("two steps run", lambda: len(works()) == 2)
    mark("hold", "outer.web1")
    fleet.wait("the inner step has had its free minion", lambda: "inner.web2" in works("end"))
    equal(works()[2:], ["inner.web2"])
    mark("hold")
    finish(fleet, process, "nested")

    step("a remote requisite waits for a minion that is busy with another step")
    plan(
        master,
        busy={"tgt": "db1"},
        gate={"tgt": "web1"},
        both={"tgt": "db1,web1", "tgt_type": "list", "sls": "tiers", "require": ["gate"]},
    )
    mark("hold", "busy.db1", "gate.web1")
    process = launch(master, "tiers", "orch", "parallel=True")
    fleet.wait("two steps run", lambda: len(works()) == 2)
    mark("hold", "busy.db1")
    fleet.wait("web1 has the job", lambda: (ROOT / "rendered-web1").exists())
    mark("hold")
    finish(fleet, process, "tiers")
    equal(works()[2:], ["both.db1", "both.web1"])


def rolling(master: Master) -> None:
    step("max_fail stops a rollout, and the failures that are excused do not count")
    batch = {"tgt": "*", "batch": 1}
    plan(
        master,
        count={**batch, "max_fail": 0, "allow_fail": 3},
        share={**batch, "max_fail": "25%"},
        excused={**batch, "max_fail": 0, "fail_minions": ["web1"]},
        within={**batch, "max_fail": 1},
        unrolled={"tgt": "*", "max_fail": 1},
        muddled={**batch, "max_fail": "some"},
    )
    mark("fail", "count.web1", "share.db1", "share.web2", "excused.web1", "within.web1")
    steps = orchestration(master, "orch", code=1)
    equal([name for name in steps if steps[name]["result"]], ["excused"])
    stopped = "\nThe rollout was stopped: {} of 4 minions failed, and max_fail allows {}.\nSpared: "
    equal(
        [steps[name]["comment"] for name in ("count", "share", "within")],
        [
            f"Run failed on minions: web1{stopped.format(1, 0)}web2, web3",
            f"Run failed on minions: db1, web2{stopped.format(2, 1)}web3",
            "Run failed on minions: web1",
        ],
    )
    reached = [work.split(".")[0] for work in works()]
    equal([reached.count(name) for name in steps], [2, 3, 4, 4, 0, 0])
    check("'batch'" in steps["unrolled"]["comment"], "max_fail asks for a batch")
    check("a count such as 3" in steps["muddled"]["comment"], "a bad max_fail is explained")

    step("a function rolls too, and a step's own test=True changes nothing")
    write(
        master.root / "states/orch.sls",
        """
        judged:
          salt.function:
            - {name: grains.get, tgt: 'web*', arg: [id], batch: 1, max_fail: 0}
            - fail_function: file.file_exists
        tried:
          salt.state: [{tgt: 'web*'}, {sls: up}, {pillar: {word: x}}, {batch: 2}, {test: true}]
        """,
    )
    forget()
    steps = orchestration(master, "orch", code=1)
    equal(steps["judged"]["__spared__"], ["web2", "web3"])
    equal((steps["tried"]["result"], works()), (None, []))


def tearing_down(master: Master) -> None:
    step("a teardown goes backwards, also through a step that has none")
    down = {"teardown": ["down"]}
    plan(
        master,
        base={"tgt": "db1", **down},
        between={"tgt": "db1", "require": ["base"]},
        app={"tgt": "web1", "watch": ["between"], **down},
        apart={"tgt": "web2", **down},
    )
    steps = orchestration(master, "orch", "teardown=True", "test=True")
    equal((results(steps), works()), ({"apart": None, "app": None, "base": None}, []))

    step("a failed teardown spares what lies under it, and can be resumed")
    mark("fail", "app-down.web1")
    steps = orchestration(master, "--jid=down", "orch", "teardown=True", "parallel=True", code=1)
    equal(results(steps), {"apart": True, "app": False, "base": False})
    equal(sorted(works()), ["apart-down.web2", "app-down.web1"])
    mark("fail")
    orchestration(master, "resume=down")
    equal(works()[2:], ["app-down.web1", "base-down.db1"])
    plan(master, base={"tgt": "db1"})
    master.salt_run("state.orchestrate", "orch", "teardown=True", code=1).says("nothing to tear")


def pictures(master: Master) -> None:
    step("an orchestration's report shows its steps, and the states of each")
    found = nodes(report(master, "down"))
    equal(found[:3], [("changed", "apart"), ("failed", "app"), ("blocked", "base")])
    equal(found[3:5], [("same", "prepare"), ("failed", "work")])

    step("a state job's report has its requisites and its diffs, as text")
    write(
        master.root / "states/site.sls",
        """
        <b>page</b>:
          file.managed: [name: '/srv/fleet/{{ grains.id }}/page', contents: '{{ pillar.text }}']
        serve:
          test.succeed_with_changes: [onchanges: [<b>page</b>]]
        """,
    )
    master.salt("web*", "state.apply", "site", "pillar={text: old}", quiet=True)
    master.salt("web*", "state.apply", "site", "pillar={text: <script>}", quiet=True)
    jid = max(master.runner("jobs.list_jobs", "search_function=state.apply", quiet=True))
    page = report(master, jid)
    equal(nodes(page), [("changed", "&lt;b&gt;page&lt;/b&gt;"), ("changed", "serve")])
    check("<title>serve: onchanges &lt;b&gt;page" in page, "the requisite is drawn")
    check("<del>-old</del><ins>+&lt;script&gt;</ins>" in page, "the diff is there")
    check("<script" not in page, "no text has become markup")
    stored = master.runner("jobs.list_job", jid, quiet=True)["Result"]["web1"]
    equal(sorted(stored), ["out", "retcode", "return", "success"])
    ping = max(master.runner("jobs.list_jobs", "search_function=test.ping", quiet=True))
    master.salt_run("jobs.report", ping, code=1).says("neither a state run nor an orchestration")
    master.salt_run("jobs.report", "absent", code=1).says("No job with the id absent")

    step("the minions' graphs are joined by their remote requisites")
    write(
        master.root / "states/joined.sls",
        """
        {% if grains.id == 'db1' %}
        migrate: test.nop
        {% else %}
        serve:
          test.nop: [require: [remote: {tgt: 'db*', id: migrate}]]
        {% endif %}
        """,
    )
    graph = (master.fleet.binaries.path("sylvite"), "graph", "-c", master.etc, "--target")
    drawn = "db1:\n1  migrate  [test.nop]\nweb1, web2, web3:\n2  serve  [test.nop]\n"
    equal(run(*graph, "*", "joined").out, drawn + "   └─ require remote migrate (1) on db1\n")
    run(*graph, "db1", "absent", code=1).says("db1: No matching sls found for 'absent'")
    master.salt("*", "state.apply", "joined", quiet=True)
    jid = max(master.runner("jobs.list_jobs", "search_function=state.apply", quiet=True))
    check('class="edge remote"' in report(master, jid), "the report has the remote edge")


def with_a_dead_minion(fleet: Fleet, master: Master) -> None:
    step("timeout gives up on a dead minion but not on a busy one, and expect_minions judges that")
    patient = {"tgt": "web[23]", "timeout": 1}
    plan(
        master,
        expected={**patient, "tgt": "web[13]"},
        optional={**patient, "tgt": "* and not web[12]", "tgt_type": "compound"}
        | {"expect_minions": False, "batch": 1, "max_fail": 0},
        stopped={**patient, "batch": 1, "max_fail": 0},
    )
    mark("hold", "expected.web1")
    process = launch(master, "dead", "orch", "parallel=True")

    def was_asked() -> bool:
        return "saltutil.find_job" in (ROOT / "web1/salt-minion.log").read_text()

    fleet.wait("the timeout has passed", lambda: "expected.web1" in works() and was_asked())
    mark("hold")
    steps = finish(fleet, process, "dead", code=1)
    equal(results(steps), {"expected": False, "optional": True, "stopped": False})
    check(steps["expected"]["comment"].startswith("Run failed on minions: web3\n"), "web3 is named")
    equal(steps["stopped"]["__spared__"], ["web2"])
    equal(sorted(works()), ["expected.web1", "optional.db1"])


@scenario("salt-run")
def resume(fleet: Fleet) -> None:
    """A failed or interrupted orchestration goes on where it was, for those who may resume it."""
    master, minions = start_fleet(fleet)
    after_failures(master)
    after_changes(master)
    after_a_rollback(master)
    after_crashes(fleet, master)
    after_a_minion_was_lost(master, minions["web3"])


def refusal(master: Master, *arguments: str) -> str:
    return master.salt_run("state.orchestrate", *arguments, code=1).out


def after_failures(master: Master) -> None:
    step("a rollout stops half-way")
    plan(
        master,
        migrate={"tgt": "db1"},
        roll={"tgt": "web*", "batch": 1, "max_fail": 0, "require": ["migrate"]}
        | {"pillar": {"word": "{{ pillar.version }}"}},
        react={"tgt": "db1", "require": ["roll"], "onchanges": ["migrate"]},
    )
    mark("fail", "v2.web2")
    orchestration(master, "--jid=one", "orch", "pillar={version: v2}", code=1)
    equal(works(), ["migrate.db1", "v2.web1", "v2.web2"])

    step("a dry run of the resumption leaves it to be resumed")
    steps = orchestration(master, "--jid=dry", "resume=one", "test=True")
    equal(results(steps), {"migrate": True, "roll": None, "react": None})
    check("it was a dry run" in refusal(master, "resume=dry"), "a dry run is not resumed")

    step("it goes on with its own pillar, from the minion that failed, and fails at the next")
    mark("fail", "v2.web3")
    steps = orchestration(master, "--jid=two", "resume=one", code=1)
    equal(works()[3:], ["v2.web2", "v2.web3"])
    check(steps["migrate"]["comment"].endswith("it finished in job one."), "migrate is recalled")

    step("the first id leads to the latest run, and the recorded changes set off onchanges")
    mark("fail")
    steps = orchestration(master, "orch", "resume=one")
    equal(works()[5:], ["v2.web3", "react.db1"])
    equal(steps["roll"]["comment"], "States ran successfully. Updating web1, web2, web3.")
    orchestration(master, "resume=two")
    equal(len(works()), 7)

    step("what cannot be resumed is refused")
    for arguments, reason in (
        (["resume=absent"], "no orchestration with this id is on record"),
        (["resume=../store.sqlite3"], "not a valid job id"),
        (["other", "resume=one"], "it ran orch, not other"),
        (["resume=one", "teardown=True"], "it ran with teardown=False"),
        (["resume=one", "pillar={version: v3}"], "other arguments than they have now: 'roll'"),
        (["orch", "repeat=roll"], "only with 'resume'"),
        ([], "missing the required argument 'mods'"),
    ):
        check(reason in refusal(master, *arguments), f"the refusal says {reason!r}")
    equal(len(works()), 7)


def after_changes(master: Master) -> None:
    step("a login may resume only its own runs, even one that is called root")
    plan(master, a={"tgt": "db1"}, b={"tgt": "web1"}, c={"tgt": "web*", "subset": 1})
    mark("fail", "c.web1", "c.web2", "c.web3")
    ann, root = (["--auth=file", f"--username={it}", "--password=secret"] for it in ("ann", "root"))
    orchestration(master, *ann, "orch", code=1)
    jobs = master.runner("jobs.list_jobs", "search_function=runner.state.orchestrate", quiet=True)
    (jid,) = (jid for jid in jobs if jobs[jid]["User"] == "ann")
    resume, chosen = f"resume={jid}", works()[2]
    check("it was started by ann, not by root" in refusal(master, *root, resume), "it is ann's")
    orchestration(master, *ann, resume, code=1)
    equal(works()[3:], [chosen])

    step("finished steps that have changed need a decision, and new steps run")
    plan(
        master,
        a={"tgt": "db*"},
        b={"tgt": "web2"},
        c={"tgt": "web*", "subset": 1, "timeout": 500},
        new={"tgt": "db1"},
    )
    mark("fail")
    check("'a' (tgt), 'b' (tgt)" in refusal(master, resume), "the changed steps are named")
    orchestration(master, resume, "keep=a", "repeat=b")
    equal(works(), ["b.web2", chosen, "new.db1"])


def after_a_rollback(master: Master) -> None:
    step("a step that was rolled back starts afresh, and is rolled back if it fails again")
    plan(master, roll={"tgt": "web[12]", "batch": 1}, back={"tgt": "db1", "onfail": ["roll"]})
    mark("fail", "roll.web2")
    orchestration(master, "--jid=undone", "orch", code=1)
    orchestration(master, "resume=undone", code=1)
    equal(works(), ["roll.web1", "roll.web2", "back.db1"] * 2)

    step("minions that wait for each other are all sent the step again")
    plan(master, both={"tgt": "db1,web1", "tgt_type": "list", "sls": "tiers"})
    mark("fail", "both.web1")
    orchestration(master, "--jid=undone", "orch", code=1)
    mark("fail")
    orchestration(master, "resume=undone")
    equal(works(), ["both.db1", "both.web1"] * 2)

    step("recorded changes set off watch, and a reaction to listen is not repeated")
    write(
        master.root / "states/orch.sls",
        """
        changed: test.succeed_with_changes
        flaky:
          cmd.run: [name: sh /srv/fleet/work flaky]
        watcher:
          cmd.wait: [name: sh /srv/fleet/work watcher, watch: [changed], require: [flaky]]
        listener:
          cmd.wait: [name: sh /srv/fleet/work listener, listen: [test: changed]]
        """,
    )
    forget()
    mark("fail", "flaky")
    orchestration(master, "--jid=reacting", "orch", code=1)
    mark("fail")
    orchestration(master, "resume=reacting")
    equal(works(), ["flaky", "listener", "flaky", "watcher"])


def after_crashes(fleet: Fleet, master: Master) -> None:
    step("a run that is under way is not resumed")
    plan(master, a={"tgt": "db1"}, roll={"tgt": "web*", "batch": 1, "require": ["a"]})
    mark("hold", "roll.web2")
    mark("fail")
    process = launch(master, "killed", "orch")
    fleet.wait("web2 is at work", lambda: "roll.web2" in works())
    check("it is still running" in refusal(master, "resume=killed"), "it is refused")

    step("after salt-run was killed and the master restarted, the running job is waited for")
    process.kill()
    master.daemon.kill()
    master.daemon.start()
    master.wait_until_listening()
    fleet.wait("all answer", lambda: master.salt("-t2", "*", "test.ping", code=None).code == 0)
    check("killed" in master.runner("jobs.list_jobs", quiet=True), "its id can be found")
    check("… interrupted" in report(master, "killed"), "its report says what became of it")
    process = launch(master, "revived", "resume=killed")
    fleet.wait("it waits", lambda: any("still runs on web2" in it for it in lines(process.log)))
    mark("hold")
    steps = finish(fleet, process, "revived")
    equal(works(), ["a.db1", "roll.web1", "roll.web2", "roll.web3"])
    equal(steps["roll"]["comment"], "States ran successfully. Updating web1, web2, web3.")

    step("a job that died without a return is sent again")
    plan(master, lost={"tgt": "web1"})
    mark("hold", "lost.web1")
    process = launch(master, "lost", "orch")
    fleet.wait("web1 is at work", works)
    process.kill()
    (jid,) = master.runner("jobs.active")
    master.salt("web1", "saltutil.kill_job", jid)
    mark("hold")
    orchestration(master, "-t2", "resume=lost")
    equal(works(), ["lost.web1"] * 2)


def after_a_minion_was_lost(master: Master, web3: Minion) -> None:
    step("a minion that was down fails the step until it is back, and alone is sent it then")
    plan(master, wide={"tgt": "web[23]", "timeout": 1})
    web3.daemon.kill()
    orchestration(master, "--jid=wide", "orch", code=1)
    steps = orchestration(master, "-t1", "resume=wide", code=1)
    check(steps["wide"]["comment"].startswith("Run failed on minions: web3\n"), "web3 is named")
    web3.daemon.start()
    master.wait_for(web3)
    orchestration(master, "-t1", "resume=wide")
    equal(works(), ["wide.web2", "wide.web3"])
