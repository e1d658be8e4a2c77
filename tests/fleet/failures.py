"""Beyond Salt: no failure goes unnoticed, in any mode. These need Sylvite's commands."""

import re

from .harness import ROOT, Fleet, check, equal, lines, scenario, step
from .orchestrate import orchestration

STATES = {
    "nothing.sls": "nothing: test.nop",
    "orch/batch.sls": """
        all:
          salt.state: [{tgt: '*'}, {sls: nothing}, {batch: 1}]
        excused:
          salt.function: [{name: cmd.run}, {tgt: web1}, {arg: [exit 1]}, {fail_minions: web1}]
    """,
    "orch/parallel.sls": """
        meet:
          salt.parallel_runners:
            - runners:
                {% for own, other in [('a', 'b'), ('b', 'a')] %}
                {{ own }}:
                  - name: salt.cmd
                  - arg:
                    - cmd.run
                    - cd /srv/fleet; touch {{ own }}; until [ -e {{ other }} ]; do sleep 0.1; done
                  - kwarg: {python_shell: true}
                {% endfor %}
        one-fails:
          salt.parallel_runners:
            - runners: {test.arg: [], bad: [{name: error.error}, {kwarg: {name: Oops}}]}
    """,
}


@scenario("salt-run", "salt-cp")
def exit_codes(fleet: Fleet) -> None:
    """A failed, silent or missing minion, or a failed runner, makes the command fail."""
    master = fleet.master(config="gather_job_timeout: 1", states=STATES)
    web1, web2 = fleet.minion("web1", master), fleet.minion("web2", master)
    master.wait_for(web1, web2)

    step("--async keeps to a subset, and carries a batch through")
    log = ROOT / "log"
    master.salt("--async", "--subset=1", "*", "cmd.run", f"echo subset >> {log}")
    jid = master.salt("--async", "-b1", "*", "cmd.run", f"echo batch >> {log}").out.split()[-1]
    fleet.wait("both have returned", lambda: len(master.runner("jobs.lookup_jid", jid)) == 2)
    equal(master.runner("jobs.list_job", jid)["Minions"], ["web1", "web2"])
    fleet.wait("the subset has run", lambda: "subset" in lines(log))
    equal(sorted(lines(log)), ["batch", "batch", "subset"])

    step("a runner goes on in the background")
    jid = re.findall(r"salt/run/(\d+)", master.salt_run("--async", "test.arg").err)[0]
    fleet.wait("it is in the history", lambda: master.runner("jobs.lookup_jid", jid))

    step("runners run side by side")
    steps = orchestration(master, "orch.parallel", code=1)
    equal([it["comment"] for it in steps.values()][1:], ["Runner bad failed."])
    check(steps["meet"]["result"], "the two runners met")

    step("mistakes")
    master.salt("--static", "*", "cmd.run", "exit 3", code=1)
    master.salt("--async", "nobody", "test.ping", code=2)
    master.salt("-N", "nobody", "test.ping", code=1).says("Node group nobody unavailable")
    master.salt("-C", "web1 and", "test.ping", code=1).says("expected a target at the end")
    master.salt_run("jobs.lookup", code=1).says("'jobs.lookup' is not available.")
    master.salt_run("jobs.lookup_jid", code=1).says("Passed invalid arguments")
    master.salt_run("state.orchestrate_single", "test.fail_without_changes", "x", code=1)
    master.salt_run("state.orchestrate_single", "cmd.run", f"rm {log}", "test=True")
    check(log.exists(), "the dry run removed nothing")

    step("a silent minion")
    web2.daemon.stop()
    equal(master.ask("-t3", "--static", "*", "test.ping", code=1), {"web1": True})
    equal(master.ask("-t3", "--hide-timeout", "*", "test.ping", code=1), {"web1": True})
    master.salt("-t3", "-b1", "*", "test.ping", code=1).says("Minion web2 did not respond.")
    master.salt("-t3", "--progress", "*", "test.ping", code=1).says("did not return: 1")
    master.salt_cp("-t3", "*", log, ROOT / "copy", code=1).says("web2:\n    False")
    steps = orchestration(master, "-t3", "orch.batch", code=1)
    equal([it["result"] for it in steps.values()], [False, True])

    step("no master")
    master.daemon.stop()
    for flags in ([], ["--async"], ["-b1"], ["--static"]):
        master.salt(*flags, "*", "test.ping", code=1).says("The master is not responding.")
