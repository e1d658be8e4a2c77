"""Trees in which one of two tiers is real Salt."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from .harness import TOOLS, Binaries, Fleet, equal, run, scenario, step

ONE_WORKER = "worker_threads: 1\n"


@contextlib.contextmanager
def with_salt(fleet: Fleet) -> Iterator[None]:
    """Within it, masters, syndics and their commands are Salt's."""
    ours = fleet.binaries
    fleet.binaries = Binaries(Path(run(TOOLS / "reference-salt").out.strip()), ours.minion)
    yield
    fleet.binaries = ours


@scenario("salt-syndic", "salt-run")
def salt_syndic_below(fleet: Fleet) -> None:
    """Salt's syndic and master, under ours."""
    top = fleet.master("top", config="order_masters: True\nsyndic_wait: 3")
    with with_salt(fleet):
        lower = fleet.syndic("lower", top, config=ONE_WORKER)
    below, own = fleet.minion("below", lower, grains={"site": "lyon"}), fleet.minion("own", top)
    top.wait_for(below, own)

    step("its minions answer, and it is not itself waited for")
    both = {"below": True, "own": True}
    fleet.wait("both answer", lambda: top.ask("*", "test.ping") == both)
    equal(top.runner("manage.syndics")["lower"]["complete"], False)
    jid = top.salt("--async", "-G", "site:lyon", "test.echo", "kept").out.split()[-1]
    fleet.wait("it is kept", lambda: top.runner("jobs.lookup_jid", jid) == {"below": "kept"})


@scenario("salt-syndic", "salt-run", "salt-call")
def salt_master_above(fleet: Fleet) -> None:
    """Our syndic and master, under Salt's."""
    with with_salt(fleet):
        top = fleet.master("top", config=f"order_masters: True\nsyndic_wait: 2\n{ONE_WORKER}")
    lower = fleet.syndic("lower", top, config="syndic_forward: [peer]\npeer: {'.*': [test.ping]}")
    below = fleet.minion("below", lower, grains={"site": "lyon"})
    lower.wait_for(below)
    with with_salt(fleet):
        top.wait_for(below)
        step("the top gets a failure's exit code too")
        top.salt("-t5", "-L", "below", "test.retcode", "3", code=1).says("below:")

    step("what Salt's master cannot do is done below, with a warning")
    asked = below.salt_call("--out=json", "publish.publish", "*", "test.ping")
    equal(asked.says("the upper master is Salt's").json(), {"local": {"below": True}})
