"""Secrets from gpg, SOPS and Vault: who gets them, and where they must never show."""

import functools
import json
import shlex
import ssl
import time
import urllib.request
from pathlib import Path

from .harness import (
    ENVIRONMENT,
    ROOT,
    TOOLS,
    Binaries,
    Fleet,
    Master,
    Result,
    check,
    equal,
    lines,
    run,
    scenario,
    step,
    write,
)
from .services import Vault, program, serve

KEYS = Path("/srv/keys")
# Every secret has this in it, so that one search finds them all.
MARK = "s3cr3t"
SECRETS = {
    "gpg": f"gpg-{MARK}'quote",
    "sops": f"sops-{MARK}\\slash",
    "pem": f"first-{MARK}\nsecond-{MARK}",
    "kv2": f"kv2-{MARK}-ä",
    "kv1": f"kv1-{MARK}",
    "command": f"command-{MARK}",
    "tree": f"tree-{MARK}",
}
USE = """
    {% set out = '/srv/out/' ~ grains.id %}
    {% for name, secret in pillar.a.items() %}
    {{ name }}-file:
      file.managed:
        - name: {{ out }}/{{ name }}
        - contents: {{ secret|json }}
        - makedirs: True
    {{ ('say ' ~ secret)|json }}:
      cmd.run:
        - name: {{ ('printf %s ' ~ secret|quote ~ ' | tee ' ~ out ~ '/' ~ name ~ '.said')|json }}
        - fire_event: said
    {% endfor %}
    fails: {cmd.run: [name: 'echo {{ pillar.a.kv1 }} >&2; false']}
"""
STATES = {
    "use.sls": USE,
    "broken.sls": "x: [{{ pillar.a.kv1 }}",
    "ask.sls": """
        /srv/out/asked:
          file.managed:
            - contents: {{ salt['vault.read_secret']('kv/team-a/old', 'kv1') }}
    """,
    "given.sls": "/srv/out/given: {file.managed: [contents: {{ pillar.given }}]}",
    "react.sls": """
        {% set token = salt['sdb.get']('sdb://store/secret/deploy/token') %}
        run: {runner.salt.cmd: [arg: [file.write, /srv/out/by-runner, {{ token }}]]}
        job: {local.file.write: [tgt: a1, arg: [/srv/out/by-job, {{ token }}]]}
    """,
    "peer.sls": """
        {% do salt['publish.publish']('a1', 'file.write', ['/srv/out/by-peer', pillar.a.kv1]) %}
        {% do salt['publish.runner']('salt.cmd', ['file.write', '/srv/out/by-run', pillar.a.kv1]) %}
        done: test.nop
    """,
    "orchestrate.sls": """
        pass-it-on:
          salt.state:
            - tgt: a1
            - sls: given
            - pillar: {given: {{ salt['sdb.get']('sdb://store/secret/deploy/token') }}}
    """,
}
CONFIG = f"""
    log_level_logfile: trace
    state_events: True
    reactor: [{{app/deploy: [salt://react.sls]}}]
    peer: {{a1: [file.write]}}
    peer_run: {{a1: [salt.cmd]}}
    store: {{driver: vault}}
    vault:
      server: {{url: '{Vault.URL}'}}
      auth: {{token: root-token}}
    nodegroups: {{team-a: 'L@a1,a2'}}
    tenants:
      team-a:
        minions: N@team-a
        vault_paths: [secret/team-a/*, kv/team-a/*]
        gpg_keydir: {KEYS}/a
        age_key_file: {KEYS}/a.age
      team-b:
        minions: b*
        vault_paths: [secret/team-b/*]
        gpg_keydir: {KEYS}/b
        age_key_file: {KEYS}/b.age
      deployer: {{minions: '*_master', vault_paths: [secret/deploy]}}
    ext_pillar:
      - vault: {{path: 'secret/{{tenant}}/app', nesting_key: a}}
      - vault: {{conf: path=kv/team-a/old, nesting_key: a}}
      - cmd_json: cat /srv/plain/%s.json
      - file_tree: {{root_dir: /srv/plain}}
"""


def bech32(kind: str, data: bytes) -> str:
    bits = int.from_bytes(data) << 4
    groups = [bits >> shift & 31 for shift in range(255, -1, -5)]
    state = 1
    for group in [*(ord(c) >> 5 for c in kind), 0, *(ord(c) & 31 for c in kind), *groups, *[0] * 6]:
        top, state = state >> 25, (state & 0x1FFFFFF) << 5 ^ group
        for bit, term in enumerate((0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)):
            state ^= term if top >> bit & 1 else 0
    groups += [(state ^ 1) >> shift & 31 for shift in range(25, -1, -5)]
    return f"{kind}1" + "".join("qpzry9x8gf2tvdw0s3jn54khce6mua7l"[group] for group in groups)


@functools.cache
def age(team: str) -> tuple[str, str]:
    """A new public and private key, as age-keygen writes them."""
    text = run("openssl", "genpkey", "-algorithm", "X25519", "-text", quiet=True).out
    private, public = text.split("priv:")[1].replace(":", "").split("pub")
    secret = bech32("age-secret-key-", bytes.fromhex(private)).upper()
    return bech32("age", bytes.fromhex(public)), secret


def sops(team: str, text: str, *flags: str, kind: str = "yaml") -> str:
    command = (program("sops"), "encrypt", "--age", age(team)[0], *flags)
    types = ("--input-type", kind, "--output-type", kind, "/dev/stdin")
    return run(*command, *types, input=text, stdin=None, quiet=True).out


def gpg(team: str, text: str) -> str:
    command = ("gpg", "--homedir", KEYS / team, "--batch")
    if not (KEYS / team).exists():
        (KEYS / team).mkdir(mode=0o700, parents=True)
        run(*command, "--passphrase=", "--quick-gen-key", team, "future-default", quiet=True)
    encrypt = ("--trust-model=always", "--armor", "--encrypt", "-r", team)
    return run(*command, *encrypt, input=text, stdin=None, quiet=True).out


def start(fleet: Fleet) -> tuple[Vault, Master]:
    vault = Vault(fleet)
    vault("kv", "put", "secret/team-a/app", f"kv2={SECRETS['kv2']}")
    vault("kv", "put", "kv/team-a/old", f"kv1={SECRETS['kv1']}")
    vault("kv", "put", "secret/team-b/app", "own=team-b-only")
    vault("kv", "put", "secret/deploy", f"token=deploy-{MARK}")
    for team in "ab":
        write(KEYS / f"{team}.age", age(team)[1])
    gpg("b", "makes the keyring")
    pillar = {
        # A top file that goes by a grain, which is the mistake that tenants must outlast.
        "top.sls": "base: {'G@team:a': [gpg, sops]}",
        "gpg.sls": "#!yaml|gpg\n" + json.dumps({"a": {"gpg": gpg("a", SECRETS["gpg"])}}),
        "sops.sls": sops("a", json.dumps({"a": {k: SECRETS[k] for k in ("sops", "pem")}})),
    }
    for minion in ("a1", "a2", "b1", "sandbox.example.test_master"):
        own = {"a": {"command": SECRETS["command"]}} if minion.startswith("a") else {}
        write(Path(f"/srv/plain/{minion}.json"), json.dumps(own))
    write(Path("/srv/plain/nodegroups/team-a/a/tree"), SECRETS["tree"] + "\n")
    return vault, fleet.master(config=CONFIG, states=STATES, pillar=pillar)


def clean(result: Result) -> Result:
    check(MARK not in result.out + result.err, "no secret is shown")
    return result


@scenario("salt-run", "salt-call")
def secrets(fleet: Fleet) -> None:
    """A secret reaches its file and its command whole, and is in no output, log or cache."""
    _, master = start(fleet)
    events = master.spawn("salt-run", "state.event")
    settings = "log_level_logfile: trace\ncache_jobs: True"
    a1 = fleet.minion("a1", master, grains={"team": "a"}, config=settings)
    ours, salt = fleet.binaries, Path(run(TOOLS / "reference-salt").out.strip())
    fleet.binaries = Binaries(ours.master, salt)
    a2 = fleet.minion("a2", master, grains={"team": "a"})
    fleet.binaries = ours
    master.wait_for(a1, a2)

    step("a dry run, a run, and a run with diffs")
    clean(master.salt("a*", "state.apply", "use", "test=True"))
    clean(master.salt("a*", "state.apply", "use", code=1)).says("say **********")
    for minion in ("a1", "a2"):
        for name, secret in SECRETS.items():
            equal(Path(f"/srv/out/{minion}/{name}").read_text(), f"{secret}\n")
            equal(Path(f"/srv/out/{minion}/{name}.said").read_text(), secret)
            write(Path(f"/srv/out/{minion}/{name}"), "drifted")
    said = clean(master.salt("--show-jid", "--out=yaml", "a*", "state.apply", "use", code=1))
    jid = said.says("+**********").out.split()[1]

    step("everything else that could show one")
    clean(a1.salt_call("-l", "trace", "state.apply", "use", code=1))
    clean(a1.salt_call("state.apply", "broken", code=1)).says("broken.sls")
    for words in (
        "pillar.raw",
        "pillar.items unmask=True",
        "state.show_sls use",
        "state.request use",
        "mine.send pillar.raw",
        "mine.get a1 pillar.raw",
        "cmd.run 'cat /srv/out/a1/*'",
        "state.apply ask",
        "event.send mine with_pillar=True",
    ):
        clean(master.salt("--out=json", "a1", *shlex.split(words)))
    equal(lines(Path("/srv/out/asked")), [SECRETS["kv1"]])
    clean(master.salt_run("state.orchestrate", "orchestrate"))
    equal(lines(Path("/srv/out/given")), [f"deploy-{MARK}"])
    a1.call("event.send", "app/deploy")
    clean(master.salt("a1", "state.apply", "peer"))
    passed_on = dict.fromkeys(("runner", "job"), f"deploy-{MARK}")
    for way, secret in (passed_on | dict.fromkeys(("peer", "run"), SECRETS["kv1"])).items():
        fleet.wait(f"it arrives by {way}", lambda way=way: lines(Path(f"/srv/out/by-{way}")))
        equal(lines(Path(f"/srv/out/by-{way}")), [secret])
    for words in (f"jobs.lookup_jid {jid}", f"jobs.report {jid}", "jobs.list_jobs", "cache.pillar"):
        clean(master.salt_run(*words.split(), code=None))
    clean(master.salt_run("pillar.show_pillar", "a1")).says("kv2")

    step("only a local command that asks for it prints one")
    equal(a1.call("-l", "quiet", "pillar.get", "a:kv2", "unmask=True"), SECRETS["kv2"])
    master.salt_run("sdb.get", "sdb://store/secret/deploy/token", "unmask=True").says(MARK)

    step("no file of our daemons has one")
    check(any("/prog/a1/" in line for line in lines(events.log)), "the events were heard")
    run("grep", "--recursive", "--text", MARK, master.root, a1.root, code=1)


@scenario("salt-run", "salt-call")
def tenants(fleet: Fleet) -> None:
    """Team B's minion claims to be team A's and gets nothing; a failed source stops the run."""
    vault, master = start(fleet)
    a1 = fleet.minion("a1", master, grains={"team": "a"})
    b1 = fleet.minion("b1", master, grains={"team": "b"})
    master.wait_for(a1, b1)
    equal(b1.call("pillar.items", "unmask=True"), {"a": {"own": "team-b-only"}})
    equal(b1.call("vault.read_secret", "secret/team-b/app", "own", "unmask=True"), "team-b-only")

    step("a grain changes the top file's mind, and opens nothing")
    b1.call("grains.setval", "team", "a")
    write(b1.etc / "minion.d/claim.conf", "grains: {team: a, id: a1}")
    said = clean(b1.salt_call("pillar.items", "unmask=True", code=1))
    said.says("Rendering SLS 'gpg' failed", "Rendering SLS 'sops' failed")
    for path in ("secret/team-a/app", "secret/data/team-a/app", "secret/team-b/../team-a/app"):
        clean(b1.salt_call("vault.read_secret", path, "unmask=True", code=1))
    encoded = "secret/team-b/%2e%2e/team-a/app"
    clean(b1.salt_call("vault.read_secret", encoded, "unmask=True", code=1))

    def stops(fault: str) -> None:
        step(fault)
        master.salt("a1", "state.apply", "use", code=1).says("Pillar failed to render")
        check(not Path("/srv/out").exists(), "no state has run")

    for path, spoil in (
        (KEYS / "a.age", lambda _: age("b")[1]),
        (master.root / "pillar/sops.sls", lambda text: f"added: 1\n{text}"),
        (master.root / "pillar/gpg.sls", lambda text: text.replace("\\n\\n", "\\n\\nAAAA", 1)),
        (Path("/srv/plain/a1.json"), lambda _: "{"),
    ):
        whole = path.read_text()
        path.write_text(spoil(whole))
        stops(f"{path.name} is spoilt")
        path.write_text(whole)
    vault("kv", "delete", "kv/team-a/old")
    stops("a secret is gone")
    vault("kv", "put", "kv/team-a/old", "kv1=back")
    master.salt("a1", "state.apply", "use", "test=True")
    vault("operator", "seal")
    stops("Vault is sealed")
    vault.daemon.stop()
    stops("Vault is down")


SAMPLE = """
# A comment.
text: "it's: {{ not jinja }}"
empty: ""
nothing: null
number: -7
ratio: 2.50
whole: 3.0
flag: true
word: "yes"
list:
  # A comment among items.
  - one
  - nested: [1, false]
port_unencrypted: 8080
lines: |
  a
  b
"""


@scenario("salt-call")
def sops_files(fleet: Fleet) -> None:
    """What the real sops encrypts, in each of its ways, is read as the real sops reads it."""
    root, tool = ROOT / "solo", program("sops")
    write(root / "minion", f"id: solo\nfile_client: local\next_pillar: [sops: {root}/data]")
    env = ENVIRONMENT | {"SOPS_AGE_KEY": age("a")[1]}
    write(
        root / "rules",
        "creation_rules: [{mac_only_encrypted: true, encrypted_regex: ^(text|list)$}]",
    )
    for kind, text, flags in (
        ("yaml", SAMPLE, ()),
        ("yaml", SAMPLE, ("--encrypted-regex", "^(text|flag)$")),
        ("yaml", SAMPLE, ("--age", f"{age('b')[0]},{age('a')[0]}")),
        ("yaml", SAMPLE, None),
        ("json", '{"a": {"b": [1.5, 2, "ü", null]}, "c_unencrypted": 1}', ()),
    ):
        if flags is None:
            (root / "rules").rename("/.sops.yaml")
        (root / "data").write_text(sops("a", text, *(flags or ()), kind=kind))
        Path("/.sops.yaml").unlink(missing_ok=True)
        check(flags is not None or "mac_only" in (root / "data").read_text(), "the rule was used")
        plain = run(
            tool, "decrypt", "--input-type", kind, "--output-type=json", root / "data", env=env
        )
        call = (fleet.binaries.path("salt-call"), "-c", root, "--out=json", "pillar.items")
        equal(run(*call, "unmask=True", env=env).json()["local"], plain.json())


def kubernetes(fleet: Fleet, vault: Vault) -> Path:
    """Lets a service account of a real API server log in, and returns the file with its token."""
    KEYS.mkdir()
    run("openssl", "genrsa", "-out", KEYS / "accounts.key", "2048", quiet=True)
    write(KEYS / "users.csv", "admin-token,admin,admin,system:masters")
    serve(fleet, "etcd", 2379, program("etcd"), "--data-dir", KEYS / "etcd")
    flags = f"""
        --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --cert-dir={KEYS}
        --advertise-address=192.0.2.1 --endpoint-reconciler-type=none
        --token-auth-file={KEYS}/users.csv --service-account-issuer=https://test
        --service-account-key-file={KEYS}/accounts.key --service-cluster-ip-range=10.0.0.0/24
        --service-account-signing-key-file={KEYS}/accounts.key
    """
    serve(fleet, "apiserver", 6443, program("kube-apiserver"), *flags.split())
    server, trust = (
        "https://127.0.0.1:6443",
        ssl.create_default_context(cafile=KEYS / "apiserver.crt"),
    )
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT

    def post(route: str, body: dict) -> dict | None:
        headers = {"Authorization": "Bearer admin-token", "Content-Type": "application/json"}
        url = f"{server}/api/v1/namespaces/default/serviceaccounts{route}"
        try:
            request = urllib.request.Request(url, json.dumps(body).encode(), headers)
            return json.load(urllib.request.urlopen(request, context=trust))
        except OSError:
            return None

    fleet.wait("the account is made", lambda: post("", {"metadata": {"name": "salt"}}))
    write(KEYS / "jwt", post("/salt/token", {"spec": {}})["status"]["token"])
    vault("auth", "enable", "kubernetes")
    link = (f"kubernetes_host={server}", f"kubernetes_ca_cert=@{KEYS}/apiserver.crt")
    vault("write", "auth/kubernetes/config", *link, "disable_local_ca_jwt=true")
    bound = ("bound_service_account_names=salt", "bound_service_account_namespaces=default")
    vault("write", "auth/kubernetes/role/salt", *bound, "policies=reader")
    return KEYS / "jwt"


@scenario("salt-run", "salt-call")
def vault_logins(fleet: Fleet) -> None:
    """A master logs in by token, AppRole or Kubernetes, and outlives its tokens."""
    vault = Vault(fleet)
    vault("kv", "put", "secret/app", "password=hunter2")
    rules = 'path "secret/data/*" { capabilities = ["read", "create", "update"] }'
    vault("policy", "write", "reader", "-", input=rules, stdin=None)
    jwt = kubernetes(fleet, vault)
    vault("auth", "enable", "approle")
    role = "auth/approle/role/salt"
    vault("write", role, "policies=reader", "token_ttl=8s", "token_max_ttl=10s")
    role_id = vault("read", "-field=role_id", f"{role}/role-id")
    secret_id = vault("write", "-force", "-field=secret_id", f"{role}/secret-id")
    logins = {
        "approle": {"method": "approle", "role_id": role_id, "secret_id": secret_id},
        "kubernetes": {"method": "kubernetes", "role": "salt", "jwt_file": str(jwt)},
        "token": {"token": "sdb://file/token"},
    }
    token = vault("token", "create", "-field=token", "-policy=reader", "-period=12s")
    write(KEYS / "token.yaml", f"token: {token}")
    made, minions = time.monotonic(), []
    for name, auth in reversed(logins.items()):
        settings = {
            "vault": {"server": {"url": Vault.URL}, "auth": auth},
            "file": {"driver": "yaml", "files": [str(KEYS / "token.yaml")]},
            "store": {"driver": "vault"},
            "ext_pillar": [{"vault": "path=secret/app"}],
        }
        master = fleet.master(
            name, config="".join(f"{k}: {json.dumps(v)}\n" for k, v in settings.items())
        )
        minions.append((master, fleet.minion(f"under-{name}", master)))

    def all_can_read() -> None:
        for master, minion in minions:
            master.wait_for(minion)
            equal(minion.call("pillar.items", "unmask=True"), {"password": "hunter2"})

    all_can_read()
    step("past the end of every first token")
    time.sleep(max(0, made + 16 - time.monotonic()))
    all_can_read()
    step("after the tokens of the logins are revoked")
    vault("token", "revoke", "-mode=path", "auth/kubernetes")
    all_can_read()

    step(
        "sdb writes one key and keeps the others; without tenants, minions read nothing themselves"
    )
    master, minion = minions[-1]
    new = ("sdb.get_or_set_hash", "sdb://store/secret/app/new", "length=20", "unmask=True")
    first = json.loads(master.salt_run("--out=json", *new).out)
    equal((len(first), json.loads(master.salt_run("--out=json", *new).out)), (20, first))
    equal(vault("kv", "get", "-field=password", "secret/app"), "hunter2")
    minion.salt_call("vault.read_secret", "secret/app", code=1).says("vault_paths")
