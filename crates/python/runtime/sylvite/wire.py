"""The socket to Sylvite, on which the calls of both sides form one stack."""

from __future__ import annotations

import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from sylvite import encoding, failures, job

# How long exit handlers and other threads may go on once Sylvite has hung up.
FAREWELL_SECONDS = 2


class Wire:
    def __init__(self) -> None:
        self.socket: int | None = None
        self.reader: BinaryIO
        self.handle: Callable[[dict[str, Any]], Any]
        self.writing = threading.Lock()
        # A module's threads may all call back. Each waits until the innermost call is Python's.
        self.turn = threading.Condition()
        self.waiting = True
        self.thread = threading.local()

    def serve(self, socket: int, handle: Callable[[dict[str, Any]], Any]) -> None:
        """Answers calls until Sylvite hangs up."""
        self.socket, self.handle = socket, handle
        self.reader = open(socket, "rb", closefd=False)
        os.register_at_fork(after_in_child=self._leave)
        signal.signal(signal.SIGUSR1, self._interrupt)
        threading.Thread(target=_end_with_sylvite, args=[socket], daemon=True).start()
        self.send({})
        for line in self.reader:
            self._answer(encoding.decode(line))

    def ask(self, what: str, /, **details: Any) -> Any:
        """Sylvite's answer. Its errors are raised as the exceptions that Salt would raise."""
        if self.socket is None:
            raise RuntimeError("A forked process cannot call Salt's functions; use a thread")
        question = encoding.encode({"ask": what, **details, **job.news()})
        with self._interruptible(False):
            with self.turn:
                self.turn.wait_for(lambda: not self.waiting)
                self.waiting = True
            self._write(question)
            while "ask" in (reply := self._receive()):
                self._answer(reply)
            job.hear(reply)
            self._take_turn()
        if reply.get("overdue"):
            raise failures.Overdue(job.frame().overdue)
        if "error" in reply:
            raise failures.exception_for(reply["error"])
        return reply["value"]

    def send(self, message: dict[str, Any]) -> None:
        with self._interruptible(False):
            self._write(encoding.encode(message))

    def _answer(self, call: dict[str, Any]) -> None:
        frame = job.enter(call)
        self._take_turn()
        try:
            with self._interruptible(True):
                value = self.handle(call)
                reply = encoding.encode({"value": value, **job.news()})
        except BaseException as error:
            reply = encoding.encode({"error": failures.describe(error, call.get("file"))})
        if self.socket is None:
            os._exit(0)
        with self.turn:
            self.turn.wait_for(lambda: not self.waiting and job.frame() is frame)
            self.waiting = True
        job.leave()
        self._write(reply)

    def _take_turn(self) -> None:
        with self.turn:
            self.waiting = False
            self.turn.notify_all()

    def _receive(self) -> dict[str, Any]:
        line = self.reader.readline()
        if not line:
            os._exit(1)
        return encoding.decode(line)

    def _write(self, line: bytes) -> None:
        with self.writing:
            rest = memoryview(line)
            while rest and self.socket is not None:
                rest = rest[os.write(self.socket, rest) :]

    @contextmanager
    def _interruptible(self, allowed: bool) -> Iterator[None]:
        before = getattr(self.thread, "interruptible", False)
        self.thread.interruptible = allowed
        try:
            yield
        finally:
            self.thread.interruptible = before

    def _interrupt(self, *_: object) -> None:
        """An exception in the middle of a message would put the turns out of step."""
        if getattr(self.thread, "interruptible", False):
            raise failures.Overdue(job.frame().overdue)

    def _leave(self) -> None:
        if self.socket is not None:
            os.close(self.socket)
        self.socket, self.writing = None, threading.Lock()


def _end_with_sylvite(socket: int) -> None:
    """Otherwise a module that hangs would outlive a job that was killed."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    poller = select.poll()
    poller.register(socket, select.POLLHUP)
    poller.poll()
    time.sleep(FAREWELL_SECONDS)
    os._exit(1)


WIRE = Wire()
ask = WIRE.ask
