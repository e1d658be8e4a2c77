"""Runs a command on a pseudo-terminal, and keeps the screen as a terminal would."""

import codecs
import contextlib
import fcntl
import os
import re
import shlex
import struct
import subprocess
import termios
import threading

from .harness import ENVIRONMENT, PATIENCE, Fleet

TOKEN = re.compile(r"\x1b\[([\d;]*)([A-Za-z])|(.)", re.DOTALL)


class Terminal:
    def __init__(self, fleet: Fleet, command: list, columns: int = 100, **variables: str) -> None:
        words = [str(word) for word in command]
        print(f"$ {shlex.join(words)}  # on a terminal", flush=True)
        self.fleet, self.written = fleet, ""
        self.keyboard, side = os.openpty()
        fcntl.ioctl(side, termios.TIOCSWINSZ, struct.pack("4H", 30, columns, 0, 0))
        self.child = subprocess.Popen(
            ["setsid", "--ctty", *words],
            env=ENVIRONMENT | {"TERM": "xterm"} | variables,
            stdin=side,
            stdout=side,
            stderr=side,
        )
        os.close(side)
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with contextlib.suppress(OSError):  # how a terminal says that its last writer has gone
            while data := os.read(self.keyboard, 65536):
                self.written += decoder.decode(data)

    def screen(self) -> str:
        """All that can be seen, with what has scrolled away."""
        rows, row, column = [""], 0, 0
        for number, command, character in TOKEN.findall(self.written):
            if command == "A":
                row -= int(number)
            elif command in ("K", "J"):
                rows[row] = rows[row][:column]
                rows = rows[: row + 1] if command == "J" else rows
            elif character == "\r":
                column = 0
            elif character == "\n":
                row += 1
                rows += [""] * (row + 1 - len(rows))
            elif character:
                rows[row] = rows[row][:column].ljust(column) + character + rows[row][column + 1 :]
                column += 1
        return "\n".join(rows)

    def shows(self, *patterns: str) -> str:
        """Waits until the screen matches all of these at once, and returns it."""

        def matching() -> str:
            screen = self.screen()
            return screen if all(re.search(it, screen, re.MULTILINE) for it in patterns) else ""

        try:
            return self.fleet.wait(f"the screen shows {patterns}", matching, timeout=60)
        finally:
            print(self.screen(), flush=True)

    def interrupt(self) -> None:
        os.write(self.keyboard, b"\x03")

    def end(self) -> int:
        code = self.child.wait(PATIENCE)
        self.reader.join(5)
        print(self.screen(), f"[exit {code}]", sep="\n", flush=True)
        return code
