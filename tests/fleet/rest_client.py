"""A master with `salt-api` beside it, and plain HTTPS requests to that."""

import contextlib
import http.client
import json
import ssl
import textwrap
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from .harness import ROOT, Fleet, equal, run, write

PORT = 8000
CERTIFICATE, KEY, USERS = ROOT / "api.crt", ROOT / "api.key", ROOT / "users"
TLS = {"ssl_crt": str(CERTIFICATE), "ssl_key": str(KEY)}
SELF_SIGNED = (
    *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
    *("-subj", "/CN=api", "-addext", "subjectAltName=IP:127.0.0.1"),
)
CLIENTS = [
    *("local", "local_async", "local_batch", "local_subset"),
    *("runner", "runner_async", "wheel", "wheel_async"),
]
LOGINS = f"""
external_auth:
  file:
    ^filename: {USERS}
    ann: ['.*', '@wheel', '@runner']
    bob: [{{'web1': [test.ping]}}]
"""


def login(user: str, password: str = "") -> dict[str, str]:
    return {"username": user, "password": password or f"{user}-secret", "eauth": "file"}


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self, status: int = 200) -> Any:
        equal(self.status, status)
        return json.loads(self.body)


class Api:
    def __init__(
        self, fleet: Fleet, settings: dict, *, clients: list[str] = CLIENTS, config: str = ""
    ) -> None:
        write(USERS, "".join(f"{user}:{user}-secret\n" for user in ("ann", "bob", "ruleless")))
        run(*SELF_SIGNED, "-keyout", KEY, "-out", CERTIFICATE, quiet=True)
        self.fleet = fleet
        self.configure(settings)
        enabled = f"netapi_enable_clients: {clients}\n"
        self.master = fleet.master(config=LOGINS + enabled + textwrap.dedent(config))
        self.daemon = self.master.spawn("salt-api")
        self.wait_until_serving()

    def configure(self, settings: dict) -> None:
        self.is_plain = settings.get("disable_ssl", False)
        section = {"rest_cherrypy": {"host": "127.0.0.1", "port": PORT, **settings}}
        write(ROOT / "master/etc/salt/master.d/api.conf", json.dumps(section))

    def restart(self, settings: dict) -> None:
        self.daemon.stop()
        self.configure(settings)
        self.daemon.start()
        self.wait_until_serving()

    def wait_until_serving(self) -> None:
        def answers() -> bool:
            with contextlib.suppress(ConnectionError):
                return bool(self.request("GET", "/"))
            return False

        self.fleet.wait("the API answers", answers)

    def connect(self, source: str = "127.0.0.1") -> http.client.HTTPConnection:
        options: dict[str, Any] = {"timeout": 120, "source_address": (source, 0)}
        if self.is_plain:
            return http.client.HTTPConnection("127.0.0.1", PORT, **options)
        trust = ssl.create_default_context(cafile=CERTIFICATE)
        return http.client.HTTPSConnection("127.0.0.1", PORT, context=trust, **options)

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        token: str = "",
        headers: dict[str, str] | None = None,
        source: str = "127.0.0.1",
    ) -> Reply:
        headers = ({"X-Auth-Token": token} if token else {}) | (headers or {})
        with contextlib.closing(self.connect(source)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        print(f"> {method} {path}\n  {reply.status} {reply.body[:400]!r}", flush=True)
        return reply

    def get(self, path: str, **options: Any) -> Reply:
        return self.request("GET", path, **options)

    def send(self, path: str, body: Any, content_type: str, **options: Any) -> Reply:
        headers = {"Content-Type": content_type, **options.pop("headers", {})}
        return self.request("POST", path, body, headers=headers, **options)

    def post(self, path: str, data: object, **options: Any) -> Reply:
        return self.send(path, json.dumps(data), "application/json", **options)

    def form(self, path: str, fields: dict, **options: Any) -> Reply:
        body = urlencode(fields, doseq=True)
        return self.send(path, body, "application/x-www-form-urlencoded", **options)

    def log_in(self, user: str) -> str:
        return self.post("/login", login(user)).json()["return"][0]["token"]

    def call(self, token: str, client: str, fun: object, **fields: object) -> list:
        chunk = {"client": client, "fun": fun, **fields}
        return self.post("/", [chunk], token=token).json()["return"]

    def events(self, token: str) -> "Stream":
        return Stream(self.connect(), token)


class Stream:
    def __init__(self, connection: http.client.HTTPConnection, token: str) -> None:
        connection.request("GET", "/events", headers={"X-Auth-Token": token})
        self.connection, self.response = connection, connection.getresponse()
        equal(self.response.headers["Content-Type"], "text/event-stream;charset=utf-8")
        equal(self.response.readline(), b"retry: 400\n")

    def next(self, tag: str) -> dict | None:
        """The data of the next event with this tag, or None if the stream ends first."""
        while line := self.response.readline():
            if line == f"tag: {tag}\n".encode():
                event = json.loads(self.response.readline().removeprefix(b"data: "))
                equal(event["tag"], tag)
                return event["data"]
        return None
