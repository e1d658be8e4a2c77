"""The limits of Sylvite's `salt-api`, and how it stands bad settings and an absent master."""

from concurrent.futures import ThreadPoolExecutor

from .harness import ROOT, Fleet, check, equal, run, scenario, step
from .rest_client import CERTIFICATE, SELF_SIGNED, TLS, Api, Reply, login

LIMITS = {
    "max_request_body_size": 2000,
    "max_failed_logins": 3,
    "failed_login_window": 3600,
    "authorized_ips": ["127.0.0.1", "127.0.0.2", "127.0.0.3"],
    "api_acl": {"users": {"bob": ["127.0.0.3"], "*": ["*"]}},
}
PING = {"client": "local", "tgt": "web1", "fun": "test.ping"}


def refused(reply: Reply, status: int, cause: str) -> None:
    check(cause in reply.json(status)["return"], f"the error says {cause!r}")


@scenario("salt-api")
def api_guards(fleet: Fleet) -> None:
    """The API refuses what is too large, too often wrong or switched off, and outlasts its master."""
    api = Api(fleet, TLS | LIMITS, clients=["local"])
    api.master.wait_for(fleet.minion("web1", api.master))
    token = api.log_in("ann")
    bad_requests(api, token)
    strangers(api, token)
    restarts(api, token)
    settings(api)


def bad_requests(api: Api, token: str) -> None:
    step("a body over the limit is refused, whether or not its length is announced")
    for body in (b"x" * 2001, b"x" * 8_000_000, iter([b"x" * 1500] * 2)):
        refused(api.send("/hook", body, "text/plain", token=token), 413, "max_request_body_size")
    equal(api.send("/hook", b"x" * 2000, "text/plain", token=token).status, 200)

    step("a mistake is named, and no call of its request is run")
    touch = PING | {"fun": "file.touch", "arg": str(ROOT / "touched")}
    for mistake, cause in (
        ({"client": "runner", "fun": "manage.up"}, "Client disabled: 'runner'"),
        (PING | {"tgt": None}, "needs 'tgt'"),
        (PING | {"timeout": "soon"}, "'timeout'"),
    ):
        refused(api.post("/", [touch, mistake], token=token), 400, cause)
    check(not (ROOT / "touched").exists(), "the first call was not run")
    refused(api.get("/keys", token=token), 400, "Client disabled: 'wheel'")
    refused(api.post("/", PING | {"tgt_type": "guess"}, token=token), 400, "guess")
    refused(api.post("/hook/a%0A%0Ab", {}, token=token), 400, "control characters")
    equal(api.get("/hook", token=token).headers["Allow"], "POST")


def strangers(api: Api, token: str) -> None:
    step("empty credentials do not fall back on the master's own key")
    for credentials in ({"token": ""}, {"token": None}, {"eauth": ""}, {"user": "root", "key": ""}):
        equal(api.post("/run", PING | credentials).status, 401)

    step("a user without any rule can neither read nor fire events")
    ruleless = api.log_in("ruleless")
    refused(api.get("/events", token=ruleless), 401, "no rule for ruleless")
    refused(api.post("/hook", {}, token=ruleless), 401, "no rule for ruleless")

    step("authorized_ips and api_acl hold, on /run too")
    refused(api.get("/", source="127.0.0.4"), 403, "authorized_ips")
    equal(api.post("/run", PING | login("bob")).status, 401)
    equal(api.post("/run", PING | login("bob"), source="127.0.0.3").status, 200)

    step("wrong passwords lock out their address, even when they come at once")

    def guess(path: str) -> int:
        return api.post(path, PING | login("ann", "guess"), source="127.0.0.2").status

    with ThreadPoolExecutor(6) as pool:
        equal(sorted(pool.map(guess, ["/login", "/run", "/token"] * 2)), [401] * 3 + [429] * 3)
    locked = api.post("/login", login("ann"), source="127.0.0.2")
    refused(locked, 429, "Too many logins")
    check(0 < int(locked.headers["Retry-After"]) <= 3600, "it says how long to wait")
    equal(api.post("/", PING, token=token, source="127.0.0.2").status, 200)
    equal(api.post("/login", login("ann")).status, 200)


def restarts(api: Api, token: str) -> None:
    step("a session outlasts a restart of the API, and a stream one of the master")
    api.restart(TLS)
    stream = api.events(token)
    api.master.daemon.stop()
    refused(api.post("/", PING, token=token), 503, "not available")
    refused(api.post("/login", login("ann")), 503, "not available")
    api.master.daemon.start()
    api.master.wait_until_listening()
    with ThreadPoolExecutor(1) as pool:
        heard = pool.submit(stream.next, "salt/netapi/hook")
        forged = {"Remote-Addr": "10.0.0.1", "Cookie": f"session_id={token}"}
        api.fleet.wait(
            "the stream has an event",
            lambda: api.post("/hook", {}, token=token, headers=forged) and heard.done(),
        )
    event = heard.result() or {}
    equal(event["headers"]["Remote-Addr"], "127.0.0.1")
    check(token not in str(event), "the event does not hold the sender's token")

    step("logging out revokes the token at the master, and ends its stream")
    api.post("/logout", {}, token=token).json()
    equal(api.post("/run", PING | {"token": token}).status, 401)
    equal(stream.next("no such tag"), None)


def settings(api: Api) -> None:
    step("without TLS, under a prefix, with an open hook and no sessions")
    hook = {"webhook_url": "/in", "webhook_disable_auth": True}
    api.restart(
        {"disable_ssl": True, "root_prefix": "/salt", "enable_sessions": False, "app": "x", **hook}
    )
    equal(api.post("/salt/in/push", {}).json(), {"success": True})
    equal([api.post(path, login("ann")).status for path in ("/in", "/salt/login")], [404, 404])
    check("does not have 'app'" in api.daemon.log.read_text(), "the lacking key is named")

    step("it does not start without a usable certificate")
    api.daemon.stop()
    run(*SELF_SIGNED, "-keyout", ROOT / "other.key", quiet=True)
    for wrong, cause in (
        (TLS | {"ssl_key": str(ROOT / "other.key")}, "is not the key of"),
        ({}, "needs 'ssl_crt' and 'ssl_key'"),
        (TLS | {"ssl_crt": "/missing"}, "cannot read /missing"),
        (TLS | {"ssl_key": str(CERTIFICATE)}, "'ssl_key': cannot read"),
    ):
        api.configure(wrong)
        run(*api.master.command("salt-api"), code=1).says("api.conf:1", cause)
