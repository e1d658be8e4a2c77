"""A state run asks the master about its files in batches, and still sees every change to them."""

import re
import urllib.request

from .harness import Fleet, by_id, check, equal, lines, scenario, step, write

FILES = 40
METRICS = "metrics: {enabled: True, exporter: prometheus}"
STATES = {
    "many.sls": f"""
        {{% for n in range({FILES}) %}}
        /srv/fleet/web1/copies/{{{{ n }}}}:
          file.managed: [source: 'salt://files/{{{{ n }}}}', makedirs: True]
        {{% endfor %}}
    """,
    "publish.sls": """
        before: {file.managed: [name: /srv/fleet/web1/copies/0, source: 'salt://files/0']}
        publish:
          cmd.run:
            - name: echo changed > files/0; echo new > files/new
            - cwd: /srv/fleet/master/states
        after: {file.managed: [name: /srv/fleet/web1/changed, source: 'salt://files/0']}
        added: {file.managed: [name: /srv/fleet/web1/new, source: 'salt://files/new']}
    """,
    "files/large": "x" * 300_000,
    "large.sls": """
        small: {file.managed: [name: /srv/fleet/web1/copies/1, source: 'salt://files/1']}
        large: {file.managed: [name: /srv/fleet/web1/large, source: 'salt://files/large']}
    """,
} | {f"files/{n}": f"file {n}\n" for n in range(FILES)}


def sample(name: str) -> int:
    """The sum of the samples whose name and labels start so."""
    with urllib.request.urlopen("http://127.0.0.1:9464/metrics") as response:
        page = response.read().decode()
    return sum(map(int, re.findall(rf"^{re.escape(name)}\S* (\d+)$", page, re.MULTILINE)))


@scenario()
def file_traffic(fleet: Fleet) -> None:
    """Digests come in batches, and a change on the master is seen in the next run or state."""
    master = fleet.master(states=STATES, config=METRICS)
    web1 = fleet.minion("web1", master)
    master.wait_for(web1)
    equal(sample('sylvite_connected_minions{wire="native"}'), 1)

    def changed_by(sls: str) -> list[str]:
        states = by_id(master.ask("web1", "state.apply", sls)["web1"])
        check(all(state["result"] for state in states.values()), f"all succeed: {states}")
        return [name for name, state in states.items() if state["changes"]]

    step("an idle run asks fewer questions than it has files")
    equal(len(changed_by("many")), FILES)
    questions = 'salt_master_requests_handled_total{cmd="_file_hash'
    before = sample(questions)
    equal(changed_by("many"), [])
    asked = sample(questions) - before
    check(0 < asked < FILES, f"it asks in batches, and asked {asked} times")

    step("a change between runs is seen")
    write(master.root / "states/files/7", "file X\n")
    equal(changed_by("many"), [f"{web1.root}/copies/7"])

    step("so is one that a state of the run makes")
    equal(changed_by("publish"), ["publish", "after", "added"])
    equal([lines(web1.root / name) for name in ("changed", "new")], [["changed"], ["new"]])

    step("a file too large for a batch is asked about alone")
    equal(changed_by("large"), ["large"])
    equal((web1.root / "large").read_text(), (master.root / "states/files/large").read_text())
