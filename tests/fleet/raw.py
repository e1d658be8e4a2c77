"""A peer that is only a socket, so that it can stall, flood or repeat itself."""

import socket
import struct

from .harness import PATIENCE

GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x01NULL".ljust(55, b"\0")


def pack(value: object) -> bytes:
    """As much of msgpack as requests need."""
    if isinstance(value, dict):
        entries = b"".join(pack(key) + pack(item) for key, item in value.items())
        return struct.pack(">BH", 0xDE, len(value)) + entries
    if isinstance(value, int):
        return struct.pack(">Bq", 0xD3, value)
    text = str(value).encode()
    return struct.pack(">BI", 0xDB, len(text)) + text


def header(length: int) -> bytes:
    """What comes before a request of this length."""
    return b"\x01\x00" + struct.pack(">BQ", 2, length)


def command(name: str, data: bytes) -> bytes:
    body = bytes([len(name)]) + name.encode() + data
    return bytes([4, len(body)]) + body


def dial(port: int, source: str = "127.0.0.1") -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), PATIENCE, (source, 0))


class Peer:
    """A ZeroMQ socket of this kind that has shaken hands."""

    def __init__(self, port: int, kind: str = "REQ", source: str = "127.0.0.1") -> None:
        self.socket = dial(port, source)
        properties = b"\x0bSocket-Type" + struct.pack(">I", len(kind)) + kind.encode()
        self.socket.sendall(GREETING + command("READY", properties))
        self.read(len(GREETING))
        self.frame()

    def read(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            if not (more := self.socket.recv(count - len(data))):
                raise ConnectionResetError("the master hung up")
            data += more
        return data

    def frame(self) -> bytes:
        is_long = self.read(1)[0] & 2
        return self.read(int.from_bytes(self.read(8 if is_long else 1)))

    def request(self, body: bytes) -> bytes:
        self.socket.sendall(header(len(body)) + body)
        self.frame()
        return self.frame()

    def clear(self, **load: object) -> bytes:
        return self.request(pack({"enc": "clear", "version": 3, "load": load}))

    def sign_in(self, minion_id: str, public_key: str) -> bytes:
        algorithms = {"enc_algo": "OAEP-SHA1", "sig_algo": "PKCS1v15-SHA1"}
        return self.clear(cmd="_auth", id=minion_id, pub=public_key, nonce="0" * 32, **algorithms)
