"""What clients of `salt-api` rely on. Salt's own passes these scenarios too."""

import io
import json
import sys
import tarfile
from typing import Any

from .harness import ENVIRONMENT, ROOT, Fleet, Result, check, equal, run, scenario, step, write
from .rest_client import CERTIFICATE, PORT, TLS, Api, login

# Pepper imports pkg_resources, which newer releases of setuptools lack.
PEPPER = "salt-pepper==0.7.6 setuptools==75.8.0"
DOWNLOAD = f'python3 -m pip install --no-deps --no-compile --target "$1" {PEPPER}'
BOTH = {"web1": True, "web2": True}
REACTOR = f"reactor: [{{salt/netapi/hook/ci/*: [{ROOT}/deploy.sls]}}]"
DEPLOY = f"""
deploy:
  local.file.write:
    - tgt: web1
    - arg: [{ROOT}/deployed, {{{{ data['post']['version'] | json }}}}]
"""


def with_two_minions(fleet: Fleet, config: str = "") -> Api:
    api = Api(fleet, TLS, config=config)
    api.master.wait_for(fleet.minion("web1", api.master), fleet.minion("web2", api.master))
    return api


@scenario("salt-api", download=DOWNLOAD)
def api_pepper(fleet: Fleet) -> None:
    """Pepper, unmodified, drives the fleet over TLS with each kind of client."""
    api = with_two_minions(fleet)

    def pepper(*arguments: str, user: str = "ann", password: str = "", code: int = 0) -> Result:
        environment = ENVIRONMENT | {
            "PYTHONPATH": str(fleet.downloads),
            "SSL_CERT_FILE": str(CERTIFICATE),
            "SALTAPI_URL": f"https://127.0.0.1:{PORT}/",
            "SALTAPI_EAUTH": "file",
            "SALTAPI_USER": user,
            "SALTAPI_PASS": login(user, password)["password"],
        }
        program = fleet.downloads / "bin/pepper"
        return run(sys.executable, program, *arguments, env=environment, code=code)

    def returned(*arguments: str, **options: Any) -> list:
        return pepper(*arguments, **options).json()["return"]

    def by_minion(*arguments: str, **options: Any) -> dict:
        return {minion: full["ret"] for minion, full in returned(*arguments, **options)[0].items()}

    step("local, with targets and arguments")
    equal(by_minion("*", "test.ping"), BOTH)
    equal(by_minion("-L", "web2", "cmd.run", "echo $A", "env={A: b}"), {"web2": "b"})
    equal(returned("web1", "cmd.run", "exit 3")[0]["web1"]["retcode"], 3)

    step("a batch, a runner and a wheel function")
    equal(
        sorted(returned("--batch=1", "*", "test.ping"), key=str), [{"web1": True}, {"web2": True}]
    )
    ran = returned("--client=runner", "test.arg", "1", "size=2")[0]["data"]
    equal((ran["return"], ran["user"]), ({"args": [1], "kwargs": {"size": 2}}, "ann"))
    keys = returned("--client=wheel", "key.list", "match=accepted")[0]["data"]["return"]
    equal(keys["minions"], ["web1", "web2"])

    step("a job in the background, followed through the job history")
    pepper("--fail-if-incomplete", "web1", "test.echo", "later").says('"web1": "later"')

    step("a saved session, and a token for /run")
    pepper("--make-token", f"-x{ROOT}/session", "web1", "test.ping")
    saved = ("--make-token", f"-x{ROOT}/session", "*", "test.ping")
    equal(by_minion(*saved, password="unused"), BOTH)
    equal(by_minion("--run-uri", "*", "test.ping"), BOTH)

    step("rules and passwords hold")
    equal(by_minion("web1", "test.ping", user="bob"), {"web1": True})
    pepper("web2", "test.ping", user="bob", code=1).says("Authentication denied")
    pepper("web1", "test.ping", password="wrong", code=1).says("Authentication denied")
    equal(api.get("/").json()["return"], "Welcome")


@scenario("salt-api")
def api_routes(fleet: Fleet) -> None:
    """Each route answers plain HTTPS requests in Salt's shapes."""
    write(ROOT / "deploy.sls", DEPLOY)
    api = with_two_minions(fleet, REACTOR)
    token = sessions(api)
    clients(api, token)
    bodies(api, token)
    minions_and_jobs(api, token)
    events(api, token)
    keys(api, token)

    step("/logout ends the session")
    equal(api.form("/logout", {}, token=token).json(), {"return": "Your token has been cleared"})
    equal(api.get("/minions", token=token).status, 401)


def sessions(api: Api) -> str:
    step("/login gives a token, as a header and a cookie too")
    equal(api.get("/login").json(), {"status": None, "return": "Please log in"})
    reply = api.form("/login", login("ann"))
    [session] = reply.json()["return"]
    equal(list(session), ["token", "expire", "start", "user", "eauth", "perms"])
    equal((session["user"], session["perms"]), ("ann", [".*", "@runner", "@wheel"]))
    equal(round(session["expire"] - session["start"]), 43_200)
    equal(reply.headers["X-Auth-Token"], session["token"])
    cookie = {"Cookie": reply.headers["Set-Cookie"].split(";")[0]}
    ping = {"client": "local", "tgt": "*", "fun": "test.ping"}
    equal(api.post("/", ping, headers=cookie).json(), {"return": [BOTH]})

    step("nothing is run without credentials")
    for token in ("", "0" * 40):
        statuses = [api.get(path, token=token).status for path in ("/minions", "/jobs", "/keys")]
        statuses += [api.post(path, ping, token=token).status for path in ("/", "/run", "/hook")]
        equal([*statuses, api.get("/events", token=token).status], [401] * 7)

    step("/run takes a password, or a token from /token")
    equal(api.form("/run", ping | login("ann")).json(), {"return": [BOTH]})
    [record] = api.post("/token", login("ann")).json()
    equal(api.post("/run", ping | {"token": record["token"]}).json(), {"return": [BOTH]})
    for client, fun in (("local", "test.ping"), ("runner", "test.arg"), ("wheel", "key.list_all")):
        equal(api.post("/run", ping | login("bob") | {"client": client, "fun": fun}).status, 401)
    return session["token"]


def clients(api: Api, token: str) -> None:
    step("the local clients")
    [seen] = api.call(token, "local", "test.arg", tgt="web1", arg=["1", "a=2"], kwarg={"b": "3"})
    equal(seen["web1"]["args"], ["1"])
    equal((seen["web1"]["kwargs"]["a"], seen["web1"]["kwargs"]["b"]), (2, "3"))
    both = api.call(token, "local", ["test.ping", "test.echo"], tgt="web1", arg=[[], ["x"]])
    equal(both, [{"web1": {"test.ping": True, "test.echo": "x"}}])
    [full] = api.call(token, "local", "test.ping", tgt="web1", full_return=True)
    equal(list(full["web1"]), ["ret", "retcode", "jid"])
    for client, nobody in (("local", [{}]), ("local_async", [{}]), ("local_batch", [])):
        equal(api.call(token, client, "test.ping", tgt="nobody"), nobody)
    [listed] = api.call(token, "local", "test.ping", tgt=["web1", "gone"], tgt_type="list")
    check(listed["gone"].startswith("Minion did not return."), "the absent one is named")
    equal(len(api.call(token, "local_subset", "test.ping", tgt="*", subset=1)[0]), 1)
    [raw] = api.call(token, "local_batch", "test.ping", tgt="web1", raw=True)
    equal((raw["data"]["id"], raw["data"]["return"]), ("web1", True))

    step("runners and wheel functions")
    ran = api.call(token, "runner", "test.arg", arg=["1", "a=2"], kwarg={"b": "3"}, c="4")
    equal(ran, [{"args": [1], "kwargs": {"a": 2, "b": "3", "c": "4"}}])
    equal(api.call(token, "runner", "test.sleep", arg=[0], tgt="unused"), [True])
    slow = {"client": "runner", "fun": "test.sleep", "arg": [30], "timeout": 0.2}
    equal(api.post("/", slow, token=token).status, 504)
    for client, fun, kind in (("runner", "test.arg", "run"), ("wheel", "key.list_all", "wheel")):
        [receipt] = api.call(token, f"{client}_async", fun)
        equal(receipt, {"tag": f"salt/{kind}/{receipt['jid']}", "jid": receipt["jid"]})
    [wheel] = api.call(token, "wheel", "key.list_all")
    equal((wheel["data"]["fun"], wheel["data"]["success"]), ("wheel.key.list_all", True))


def bodies(api: Api, token: str) -> None:
    step("YAML goes in and comes out")
    call = "- {client: local, tgt: web1, fun: test.echo, arg: hi}"
    wants_yaml = {"Accept": "application/x-yaml"}
    reply = api.send("/", call, "application/x-yaml", token=token, headers=wants_yaml)
    equal(reply.body, b"return:\n- web1: hi\n")
    equal(reply.headers["Content-Type"], "application/x-yaml")

    step("mistakes have Salt's status codes")
    for body in ("{", "3", json.dumps({"client": "other"})):
        equal(api.send("/", body, "application/json", token=token).status, 400)
    equal(api.send("/", "<a/>", "text/xml", token=token).status, 406)
    equal(api.get("/", headers={"Accept": "text/html"}).status, 406)
    equal(api.get("/nowhere").status, 404)
    equal(api.get(f"/events?token={token}").status, 400)


def minions_and_jobs(api: Api, token: str) -> None:
    step("/minions gives grains and starts jobs, and /jobs has their results")
    equal(api.get("/minions/web2", token=token).json()["return"][0]["web2"]["id"], "web2")
    started = api.form("/minions", {"tgt": "web1", "fun": "test.echo", "arg": 5}, token=token)
    [receipt] = started.json(202)["return"]
    link = f"/jobs/{receipt['jid']}"
    equal((receipt["minions"], started.json(202)["_links"]), (["web1"], {"jobs": [{"href": link}]}))

    def finished() -> dict | None:
        job = api.get(link, token=token).json()
        return job if job["return"] == [{"web1": 5}] else None

    [info] = api.fleet.wait("the job has returned", finished)["info"]
    equal((info["Function"], info["User"], info["Minions"]), ("test.echo", "ann", ["web1"]))
    equal(api.get("/jobs", token=token).json()["return"][0][receipt["jid"]]["Arguments"], [5])


def events(api: Api, token: str) -> None:
    step("/hook fires an event, which /events shows and a reactor acts on")
    stream = api.events(token)
    api.call(token, "local", "test.ping", tgt="web1")  # Salt subscribes after its first line.
    signed = {"x-hub-signature-256": "abc"}
    fired = api.post("/hook/ci/build", {"version": "v2"}, token=token, headers=signed)
    equal(fired.json(), {"success": True})
    data = stream.next("salt/netapi/hook/ci/build") or {}
    equal((data["body"], data["post"]), ('{"version": "v2"}', {"version": "v2"}))
    equal(
        [data["headers"][name] for name in ("X-Hub-Signature-256", "Remote-Addr")],
        ["abc", "127.0.0.1"],
    )
    deployed = ROOT / "deployed"
    api.fleet.wait("the reaction ran", lambda: deployed.exists() and deployed.read_text() == "v2\n")


def keys(api: Api, token: str) -> None:
    step("/keys lists keys, and makes one that a minion can use")
    equal(api.get("/keys", token=token).json()["return"]["minions"], ["web1", "web2"])
    equal(list(api.get("/keys/web1", token=token).json()["return"]["minions"]), ["web1"])
    reply = api.form("/keys", login("ann") | {"mid": "web3"})
    equal(reply.headers["Content-Disposition"], 'attachment; filename="saltkeys-web3.tar"')
    with tarfile.open(fileobj=io.BytesIO(reply.body)) as archive:
        equal(archive.getnames(), ["minion.pub", "minion.pem"])
        for name in archive.getnames():
            text = (archive.extractfile(name) or io.BytesIO()).read().decode()
            write(ROOT / "web3/etc/salt/pki/minion" / name, text)
    equal(api.get("/keys", token=token).json()["return"]["minions"], ["web1", "web2", "web3"])
    api.master.wait_for(api.fleet.minion("web3", api.master))
