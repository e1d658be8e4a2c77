"""A TCP relay on loopback, which stands for the network between a minion and its master."""

import contextlib
import socket
import threading
from collections.abc import Callable


class Relay:
    """Passes connections on to a port, and counts what comes back."""

    def __init__(self, port: int) -> None:
        self.destination = ("127.0.0.1", port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.received = 0
        self.rewrite: Callable[[bytes], bytes] = bytes
        self.sockets: list[socket.socket] = []
        self.lost: set[socket.socket] = set()
        threading.Thread(target=self.accept, daemon=True).start()

    def lose_connections(self) -> None:
        """Those that are open pass nothing more, and neither end is told."""
        self.lost.update(self.sockets)

    def accept(self) -> None:
        while True:
            near, _ = self.listener.accept()
            try:
                far = socket.create_connection(self.destination)
            except OSError:
                near.close()
                continue
            self.sockets += [near, far]
            for ends in ((near, far, True), (far, near, False)):
                threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source: socket.socket, sink: socket.socket, is_outward: bool) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if source not in self.lost:
                    self.received += 0 if is_outward else len(data)
                    sink.sendall(self.rewrite(data) if is_outward else data)
        if source not in self.lost:
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
