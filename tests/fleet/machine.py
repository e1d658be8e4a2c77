"""A host with systemd to run shell commands in, and the manual's pages as scripts for it.

In a page, each `sh` block must succeed. In a `console` block, a command must print the lines that
follow it, in that order and with `…` for any text; it is repeated until it does, as a reader would
while a daemon connects. A command with no such lines must succeed.
"""

import contextlib
import os
import re
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path

from .harness import ENVIRONMENT, TOOLS, Failure, Fleet, Result, check, equal, step

MANUAL = TOOLS.parents[1] / "docs"
END = "--- the command has ended with"
# Lists the minion once it would hear a job: on Salt's wire, or natively under our master.
CONNECTED = """
ss -Htn state established dport = :4505 | grep -q . && echo '- web1' ||
{ systemctl show -P ExecStart salt-master | grep -q sylvite && sylvite run manage.present; }
"""


class Machine:
    """One shell serves all commands, so that `cd` and `export` last as they do for a reader."""

    def __init__(self, fleet: Fleet, shell: subprocess.Popen[str]) -> None:
        assert shell.stdin and shell.stdout
        self.fleet, self.keyboard, self.screen = fleet, shell.stdin, shell.stdout

    def sh(self, script: str, code: int | None = 0) -> Result:
        """Runs a script, of which every line must succeed unless `code` says otherwise."""
        script = textwrap.dedent(script).strip()
        print(textwrap.indent(script, "$ "), flush=True)
        self.keyboard.write(
            f"failed=0; trap 'failed=$?' ERR\n{{\n{script}\n}} </dev/null 2>&1\n"
            f'echo; echo "{END} $failed"\n'
        )
        self.keyboard.flush()
        output = ""
        while not (line := self.screen.readline()).startswith(END):
            check(line, f"the host's shell goes on, but it ended with:\n{output}")
            output += line
        result = Result(int(line.removeprefix(END)), output.strip(), "")
        print(textwrap.indent(result.out, "  "), flush=True)
        check(code in (None, result.code), f"the exit code is {code}, not {result.code}")
        return result

    def become(self, user: str) -> None:
        """Goes from root's shell into one of this user's, in the same folder, or back."""
        enter = f"runuser -u {user} -- bash -o pipefail"
        self.keyboard.write("exit 0\n" if user == "root" else f"{enter}\n")
        equal(self.sh("id -un").out, user)

    def until(self, command: str, *expected: str) -> None:
        def shown() -> bool:
            return shows(self.sh(command, code=None).out, expected)

        # A job that is sent too early would only be given up after its whole timeout.
        if command.startswith("salt ") and command != "salt --version":
            self.until(CONNECTED, "- web1")
        self.fleet.wait(f"`{command}` prints {expected}", shown)

    def follow(self, page: str) -> None:
        for _ in self.sections(page):
            pass

    def sections(self, page: str) -> Iterator[str]:
        """Runs a page's commands, and yields each section's title once it is done."""
        text = (MANUAL / page).read_text()
        check("```console\n" in text, f"{page} has commands with their output")
        for section in re.split(r"^## ", text, flags=re.M):
            title = section.splitlines()[0]
            step(f"{page}: {title}")
            for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", section, re.M | re.S):
                (self.sh if kind == "sh" else self.replay)(block)
            yield title

    def replay(self, block: str) -> None:
        for exchange in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *expected = exchange.splitlines()
            if expected:
                self.until(command, *expected)
            else:
                self.sh(command)


def shows(output: str, expected: tuple[str, ...]) -> bool:
    def squeezed(line: str) -> str:
        return " ".join(line.split())

    lines = map(squeezed, output.splitlines())
    patterns = (".*".join(map(re.escape, squeezed(line).split("…"))) for line in expected)
    return all(any(re.fullmatch(pattern, line) for line in lines) for pattern in patterns)


@contextlib.contextmanager
def machine(fleet: Fleet, folder: Path) -> Iterator[Machine]:
    """Boots a clean host named web1, with a root shell in `folder`."""
    command = [os.fspath(TOOLS / "systemd-host"), "--hostname", "web1", "bash", "-o", "pipefail"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, env=ENVIRONMENT, stdin=pipe, stdout=pipe, text=True, errors="replace"
    ) as shell:
        host = Machine(fleet, shell)
        try:
            yield host
        except Failure:
            host.sh("journalctl --no-pager --lines=40", code=None)
            raise
        except Exception:
            shell.terminate()
            raise
