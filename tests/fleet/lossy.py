"""A TCP proxy in front of a master's request port, whose links can be made to fail."""

import contextlib
import socket
import threading
from collections.abc import Callable

UP, DOWN = "to the master", "from the master"


class Relay:
    def __init__(self, port: int, master_port: int) -> None:
        self.port, self.master_port = port, master_port
        self.is_open = True
        self.swallows: str | None = None
        # Sees each piece on its way to the master, and may hold it up.
        self.inspect: Callable[[bytes], None] = lambda _: None
        self.ends: set[socket.socket] = set()
        self.listener = socket.create_server(("127.0.0.1", port))
        threading.Thread(target=self.accept, daemon=True).start()

    def swallow(self, direction: str) -> None:
        """From now on, what goes this way vanishes, and neither end is told."""
        self.is_open, self.swallows = False, direction

    def cut(self) -> None:
        """Closes every connection, and each new one until `mend`."""
        self.is_open = False
        for end in self.ends.copy():
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def mend(self) -> None:
        self.cut()
        self.swallows, self.is_open = None, True

    def accept(self) -> None:
        while True:
            near = self.listener.accept()[0]
            threading.Thread(target=self.serve, args=(near,), daemon=True).start()

    def serve(self, near: socket.socket) -> None:
        with near, socket.socket() as far:
            if far.connect_ex(("127.0.0.1", self.master_port)) != 0:
                return
            self.ends.update((near, far))
            if self.is_open:
                down = threading.Thread(target=self.pump, args=(far, near, DOWN), daemon=True)
                down.start()
                self.pump(near, far, UP)
                down.join()
            self.ends.difference_update((near, far))

    def pump(self, source: socket.socket, sink: socket.socket, direction: str) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while piece := source.recv(1 << 18):
                if direction == UP:
                    self.inspect(piece)
                if self.swallows != direction:
                    sink.sendall(piece)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
