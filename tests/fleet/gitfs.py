"""States and pillar from git, and drift from them."""

import base64
import functools
import http.server
import json
import shutil
import ssl
import threading
from pathlib import Path

from .harness import (
    TOOLS,
    Binaries,
    Fleet,
    Master,
    by_id,
    check,
    echo,
    equal,
    lines,
    run,
    scenario,
    step,
    write,
)
from .services import serve

REPOSITORIES = Path("/srv/git")
TOP = "base: {'*': [motd]}"
MOTD = "/srv/fleet/{{ grains.id }}/motd: {file.managed: [source: 'salt://motd']}"


class Repository:
    def __init__(self, name: str, files: dict[str, str]) -> None:
        self.path = REPOSITORIES / name
        run("git", "init", "--quiet", "--initial-branch=master", self.path)
        self.first = self.commit(files)

    def git(self, *words: object) -> str:
        identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
        return run("git", "-C", self.path, *identity, *words, quiet=True).out.strip()

    def commit(self, files: dict[str, str]) -> str:
        for path, text in files.items():
            write(self.path / path, text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message=change")
        self.git("update-server-info")
        return self.git("rev-parse", "HEAD")


def read(master: Master, url: str, minion: str = "web1") -> object:
    return master.ask(minion, "cp.get_file_str", url, code=None)[minion]


def listed(master: Master, *arguments: object) -> object:
    return json.loads(master.salt_run("--out=json", *arguments).out)


@scenario("salt-run", "salt-call")
def gitfs(fleet: Fleet) -> None:
    """Branches and tags are environments, remotes stack, and an outage keeps the last commit."""
    states = Repository("states", {"salt/top.sls": TOP, "salt/motd.sls": MOTD, "salt/motd": "1"})
    (states.path / "salt/shadow").symlink_to("/etc/passwd")
    (states.path / "salt/inside").symlink_to("../README")
    states.commit({"README": "read me", ".gitattributes": "* text eol=crlf", "salt/dos": "a\n"})
    states.git("tag", "--annotate", "--message=v1", "v1")
    states.git("switch", "--quiet", "--create", "dev")
    states.commit({"salt/motd": "dev"})
    states.git("branch", "hidden")
    states.git("switch", "--quiet", "master")
    formula = Repository("formula", {"init.sls": "{}", "motd": "shadowed"})
    config = f"""
        fileserver_backend: [gitfs, roots]
        state_top_saltenv: base
        gitfs_update_interval: 3600
        gitfs_saltenv_blacklist: ['hid.*']
        gitfs_saltenv: [{{live: [{{ref: v1}}]}}]
        gitfs_remotes:
          - {states.path}: [root: salt]
          - file://{formula.path}: [mountpoint: 'salt://lib/ntp', all_saltenvs: master, update_interval: 1]
    """
    master = fleet.master(config=config, states={"motd": "from the roots", "local": "local"})
    web1 = fleet.minion("web1", master)
    master.wait_for(web1)

    step("what is served")
    equal(listed(master, "fileserver.envs"), ["base", "dev", "live"])
    files = ["dos", "inside", "lib/ntp/init.sls", "lib/ntp/motd", "local", "motd", "motd.sls"]
    equal(listed(master, "fileserver.file_list"), [*files, "shadow", "top.sls"])
    for url, expected in {
        "motd": "1",
        "motd?saltenv=dev": "dev",
        "motd?saltenv=live": "1",
        f"motd?saltenv={states.first[:12]}": "1",
        "motd?saltenv=hidden": False,
        "lib/ntp/motd?saltenv=dev": "shadowed",
        "local": "local",
        "dos": "a\n",
        "inside": "read me",
        "shadow": False,
    }.items():
        equal((url, read(master, f"salt://{url}")), (url, expected))

    step("updates, on demand and by the clock")
    second = states.commit({"salt/motd": "2"})
    equal(read(master, "salt://motd"), "1")
    master.salt_run("fileserver.lock", f"remote={states.path}")
    master.salt_run("fileserver.update").says("is not updated until")
    equal(read(master, "salt://motd"), "1")
    master.salt_run("fileserver.clear_lock")
    master.salt_run("fileserver.update")
    equal(read(master, "salt://motd"), "2")
    formula.commit({"motd": "new"})
    fleet.wait("the formula is fetched", lambda: read(master, "salt://lib/ntp/motd") == "new")

    step("a run records its commits, and drift is reported")
    report = master.runner("drift.report", code=1)["web1"]
    equal((report["status"], report["applied"]), ("drifted", None))
    jid = master.salt("--async", "web1", "state.apply").out.split()[-1]
    kept = fleet.wait("it ends", lambda: master.runner("jobs.list_job", jid)["Result"])["web1"]
    report = master.runner("drift.report")["web1"]
    equal((report["status"], report["applied"]["jid"]), ("in sync", jid))
    equal(report["applied"]["commits"][0]["commit"], second)
    equal(kept["commits"], report["applied"]["commits"])
    write(web1.root / "motd", "by hand")
    [change] = master.runner("drift.report", code=1)["web1"]["would_change"]
    check("-by hand" in change["changes"]["diff"], "the report has the diff")
    equal(lines(web1.root / "motd"), ["by hand"])

    step("masterless, each run fetches")
    states.commit({"salt/motd": "3"})
    solo = Path("/srv/fleet/solo")
    remotes = f"gitfs_remotes: ['{states.path}']\ngitfs_root: salt\nfileserver_backend: [git]"
    write(solo / "minion", f"id: solo\nfile_client: local\nroot_dir: {solo}\n{remotes}")
    call = (fleet.binaries.path("salt-call"), "-c", solo, "state.apply")
    run(*call)
    equal(lines(solo / "motd"), ["3"])

    step("a remote that is gone leaves its last commit in service")
    states.path.rename(REPOSITORIES / "away")
    master.salt_run("fileserver.update").says("its last good commits stay in service")
    master.salt("web1", "state.apply")
    equal(lines(web1.root / "motd"), ["2"])
    check("unreachable" in web1.call("state.last_applied")["commits"][0], "the record says so")
    run(*call).says("this run uses its last good commit")

    step("with no good commit, a run fails and says why")
    master.salt_run("fileserver.clear_cache")
    master.salt("web1", "state.apply", code=1).says("has never been fetched")
    web1.daemon.stop()
    equal(master.runner("drift.report", code=1)["web1"]["status"], "silent")


@scenario("salt-run")
def git_one_commit(fleet: Fleet) -> None:
    """A push that lands in the middle of a run changes nothing for it, on Salt's minion too."""
    update = f"{fleet.binaries.path('salt-run')} -c /srv/fleet/master/etc/salt fileserver.update"
    commit = "git -c user.name=test -c user.email=test@localhost commit --all --message=push"
    sls = f"""
        push:
          cmd.run:
            - name: echo {{{{ grains.id }}}} > motd && {commit} && {update}
            - cwd: /srv/git/states
        {MOTD}
    """
    Repository("states", {"push.sls": sls, "motd": "first\n"})
    master = fleet.master(config="fileserver_backend: [gitfs]\ngitfs_remotes: [/srv/git/states]")
    web1 = fleet.minion("web1", master)
    salt = Path(run(TOOLS / "reference-salt").out.strip())
    fleet.binaries = Binaries(fleet.binaries.master, salt)
    web2 = fleet.minion("web2", master)
    master.wait_for(web1, web2)
    for minion, before in ((web1, "first"), (web2, "web1")):
        states = by_id(master.ask(minion.id, "state.apply", "push")[minion.id])
        check(all(state["result"] for state in states.values()), f"all succeed: {states}")
        equal(lines(minion.root / "motd"), [before])
        equal(read(master, "salt://motd", minion.id), f"{minion.id}\n")


@scenario("salt-run", "salt-call")
def git_pillar(fleet: Fleet) -> None:
    """Each repository has a top file; a branch is an environment, and mounts can be included."""
    top = "{{ saltenv }}: {'web*': [app, shared.ntp]}"
    main = Repository("pillar", {"data/top.sls": top, "data/app.sls": "app: {port: 80}"})
    main.git("switch", "--quiet", "--create", "dev")
    main.commit({"data/app.sls": "app: {port: 8080}"})
    main.git("switch", "--quiet", "master")
    shared = Repository("shared", {"ntp.sls": "ntp: pool"})
    config = f"""
        ext_pillar:
          - git:
            - __env__ {main.path}: [root: data]
            - __env__ {shared.path}: [mountpoint: shared, all_saltenvs: master]
    """
    files = {"top.sls": "base: {'*': [app]}", "app.sls": "app: {port: 1, name: shop}"}
    states = {"top.sls": "base: {'*': [nop]}", "nop.sls": "nop: test.nop"}
    master = fleet.master(config=config, pillar=files, states=states)
    web1 = fleet.minion("web1", master)
    master.wait_for(web1)
    items = functools.partial(web1.call, "pillar.items", "unmask=True")
    equal(items(), {"app": {"port": 80, "name": "shop"}, "ntp": "pool"})
    equal(items("pillarenv=dev"), {"app": {"port": 8080}, "ntp": "pool"})
    equal(items("pillarenv=none").keys(), set())

    newest = main.commit({"data/app.sls": "app: {port: 81}"})
    equal(master.runner("git_pillar.update", f"repo={main.path}"), {f"__env__ {main.path}": True})
    master.salt("web1", "saltutil.refresh_pillar", "wait=True")
    equal(master.ask("web1", *echo("pillar.app.port")), {"web1": "81"})
    web1.call("state.apply")
    equal(
        [it["commit"] for it in web1.call("state.last_applied")["commits"]], [newest, shared.first]
    )


class Guarded(http.server.SimpleHTTPRequestHandler):
    """Serves repositories to the one user who knows the password."""

    def send_head(self):
        if self.headers["Authorization"] == f"Basic {base64.b64encode(b'ci:p@ss w0rd').decode()}":
            return super().send_head()
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic")
        self.end_headers()
        return None


SSHD = 'cd "$1" && apt-get update --quiet && apt-get download openssh-server libwrap0'


@scenario("salt-run", download=SSHD)
def git_credentials(fleet: Fleet) -> None:
    """Remotes behind HTTPS and SSH are fetched, and no password is left on disk or in a log."""
    Repository("web", {"web": "web"})
    Repository("ssh", {"ssh": "ssh"})
    keys = Path("/root/.ssh")
    shutil.rmtree(keys, ignore_errors=True)
    keys.mkdir(mode=0o700)
    subject = ("-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost")
    tls = (keys / "tls.crt", keys / "tls.key")
    new = ("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", tls[0], "-keyout", tls[1])
    run("openssl", *new, *subject, quiet=True)
    handler = functools.partial(Guarded, directory=REPOSITORIES)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 8443), handler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*tls)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    for package in fleet.downloads.glob("*.deb"):
        run("dpkg-deb", "--extract", package, "/opt/sshd")
    for name, passphrase in (("host", ""), ("deploy", "open sesame")):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", keys / name)
    shutil.copy(keys / "deploy.pub", keys / "authorized_keys")
    run("useradd", "--system", "sshd", code=None)
    Path("/run/sshd").mkdir(exist_ok=True)
    libraries = f"LD_LIBRARY_PATH={next(Path('/opt/sshd/usr/lib').glob('*-gnu*'))}"
    options = ("-De", "-f/dev/null", "-h", keys / "host", "-oListenAddress=127.0.0.1:2222")
    serve(fleet, "sshd", 2222, "env", libraries, "/opt/sshd/usr/sbin/sshd", *options)

    web = "https://localhost:8443/web/.git"
    config = f"""
        fileserver_backend: [gitfs]
        gitfs_remotes:
          - {web}: [user: ci, password: p@ss w0rd]
          - https://ci:p%40ss%20w0rd@localhost:8443/ssh/.git: [ssl_verify: False, mountpoint: url]
          - ssh://root@127.0.0.1:2222/srv/git/ssh: [privkey: {keys}/deploy, passphrase: open sesame]
    """
    master = fleet.master(config=config)
    step("neither an unknown certificate nor an unknown host key is trusted")
    master.salt_run("fileserver.update").says("certificate", "Host key verification failed")
    write(keys / "known_hosts", f"[127.0.0.1]:2222 {(keys / 'host.pub').read_text()}")
    run("git", "config", "--global", "http.sslCAInfo", tls[0])
    said = master.salt_run("fileserver.update")
    equal(listed(master, "fileserver.file_list"), ["ssh", "url/ssh", "web"])
    kept = (master.root / "var", master.daemon.log)
    run("grep", "-r", "-e", "w0rd", "-e", "open sesame", *kept, code=1)
    check("w0rd" not in said.err, "the password is not shown")
