"""Masterless runs against a server, with the contract that the cases check for other states."""

import textwrap
from collections.abc import Callable

from .harness import ENVIRONMENT, ROOT, Fleet, by_id, check, equal, run, write


def changed(states: dict[str, dict]) -> list[str]:
    return [name for name, state in states.items() if state["changes"] or state["result"] is None]


class Masterless:
    """`salt-call --local`. `witness` returns something that any write to the server changes."""

    def __init__(self, fleet: Fleet, config: str, witness: Callable[[], object]) -> None:
        self.root, self.witness = ROOT / "masterless", witness
        self.tree = self.root / "states"
        self.command = [fleet.binaries.path("salt-call"), "-c", self.root, "--local", "--out=json"]
        self.environment = dict(ENVIRONMENT)
        roots = f"root_dir: {self.root}\nfile_roots: {{base: [{self.tree}]}}\n"
        write(self.root / "minion", roots + textwrap.dedent(config))

    def call(self, *arguments: object, code: int | None = 0) -> object:
        return run(*self.command, *arguments, code=code, env=self.environment).json()["local"]

    def apply(self, sls: str, *arguments: str, code: int | None = 0) -> dict[str, dict]:
        write(self.tree / "main.sls", sls)
        return by_id(self.call("state.apply", "main", *arguments, code=code))

    def contract(self, sls: str) -> tuple[dict[str, dict], dict[str, dict]]:
        """Returns the results of a dry run and a real one, having checked that the first wrote
        nothing, that the second changed the states that it named, and that a third is quiet."""
        before = self.witness()
        preview = self.apply(sls, "test=True")
        equal(self.witness(), before)
        real = self.apply(sls)
        check(changed(real), "something changes")
        equal(changed(real), changed(preview))
        after = self.witness()
        check(after != before, "the witness sees a real run")
        equal(changed(self.apply(sls)), [])
        equal(self.witness(), after)
        return preview, real

    def refuses(self, sls: str, *fragments: str) -> dict[str, dict]:
        """Each state must fail, and say its fragment."""
        states = self.apply(sls, code=1)
        for state, fragment in zip(states.values(), fragments, strict=True):
            check(state["result"] is False and fragment in state["comment"], f"it says {fragment}")
        return states
