"""The arguments of an orchestration's steps, and the steps that run on the master."""

import json

from .harness import ROOT, Fleet, check, equal, lines, scenario, step
from .orchestrate import comments, orchestration, steps_of

STATES = {
    "mark.sls": """
        mark:
          cmd.run:
            - name: echo {{ pillar['word'] }} >> /srv/fleet/marks
    """,
    "picky.sls": """
        picky:
          test.{{ 'fail_without_changes' if grains['id'] == 'web2' else 'nop' }}
    """,
    "orch/tolerant.sls": """
        counted:
          salt.state: [{tgt: 'web*'}, {sls: picky}, {allow_fail: 1}]
        named:
          salt.state: [{tgt: 'web*'}, {sls: picky}, {fail_minions: web2}]
        strict:
          salt.state: [{tgt: [web1, web2]}, {tgt_type: list}, {sls: picky}]
        unknown:
          salt.state: [{tgt: web1}, {sls: absent}]
        nobody:
          salt.state: [{tgt: 'mail*'}, {sls: picky}]
        optional:
          salt.state: [{tgt: 'mail*'}, {sls: picky}, {expect_minions: false}]
        failing:
          salt.function: [{name: cmd.run}, {tgt: web1}, {arg: [exit 4]}]
    """,
    "orch/paced.sls": """
        rolling:
          salt.state: [{tgt: 'web*'}, {sls: mark}, {batch: 1}, {pillar: {word: rolling}}]
        sampled:
          salt.state: [{tgt: 'web*'}, {sls: mark}, {subset: 1}, {pillar: {word: sampled}}]
        called:
          salt.function: [{name: cmd.run}, {tgt: web1}, {arg: [echo called >> /srv/fleet/marks]}]
    """,
    "orch/master.sls": """
        keys:
          salt.wheel: [{name: key.name_match}, {match: web1}]
        nested:
          salt.runner: [{name: state.orchestrate}, {mods: orch.inner}, {pillar: {word: nested}}]
    """,
    "orch/inner.sls": """
        inner:
          salt.state: [{tgt: web1}, {sls: mark}, {pillar: {word: {{ pillar['word'] }} }}]
    """,
}
MARKS = ROOT / "marks"


@scenario("salt-run")
def step_options(fleet: Fleet) -> None:
    """Steps tolerate failures, roll, sample, preview, and call runners and wheel functions."""
    master = fleet.master(states=STATES)
    master.wait_for(fleet.minion("web1", master), fleet.minion("web2", master))

    step("which failures fail a step")
    report = ROOT / "report"  # On standard output, Salt puts notices before the JSON.
    master.salt_run("--out=json", f"--out-file={report}", "state.orch", "orch.tolerant", code=1)
    steps = steps_of(json.loads(report.read_text()))
    equal([name for name in steps if steps[name]["result"]], ["counted", "named", "optional"])
    equal(
        comments(steps)[1:],
        [
            ("named", "States ran successfully. Updating web2. No changes made to web1."),
            ("strict", "Run failed on minions: web2"),
            (
                "unknown",
                "Run failed on minions: web1\nMinion web1 returned errors: "
                "No matching sls found for 'absent' in env 'base'",
            ),
            ("nobody", "No minions returned"),
            ("optional", "States ran successfully."),
            (
                "failing",
                "Running function cmd.run failed on minions: web1 Function cmd.run ran on web1.",
            ),
        ],
    )

    step("a dry run reaches the minions and changes nothing")
    steps = orchestration(master, "orch.paced", "test=True")
    equal([result["result"] for result in steps.values()], [None] * 3)
    check(not MARKS.exists(), "nothing ran")

    step("batch reaches every minion, and subset only some")
    steps = orchestration(master, "orch.paced")
    equal(lines(MARKS), ["rolling", "rolling", "sampled", "called"])
    equal(master.runner("jobs.lookup_jid", steps["called"]["__jid__"]), {"web1": ""})

    step("steps on the master")
    steps = orchestration(master, "orch.master")
    equal(steps["keys"]["changes"], {"return": {"minions": ["web1"]}})
    equal(lines(MARKS)[-1], "nested")

    step("an orchestration can be shown without running it")
    shown = master.runner("state.orchestrate_show_sls", "orch.inner", "pillar={word: shown}")
    equal([list(high) for high in shown.values()], [["inner"]])
