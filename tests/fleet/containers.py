"""Docker's states, Compose and the beacon, against an engine and a registry on a host of their own.

Only the engine's socket is visible from outside that host. Its containers drop every capability,
as the host lacks some that they would get.

Nothing here may use `docker exec` or a health check that runs. The sandbox is a chroot, and a
process that joins a container's mount namespace from inside it starts at the real machine's root.
"""

import json
import shutil
import signal
import time
from pathlib import Path

from .contract import Masterless, changed
from .harness import (
    ENVIRONMENT,
    ROOT,
    TOOLS,
    Fleet,
    Process,
    by_id,
    check,
    equal,
    run,
    scenario,
    step,
    write,
)
from .services import download, program, unpack

EXAMPLE = TOOLS.parents[1] / "examples/follow-tag"
PROGRAMS = Path("/opt/docker")
SHARED = ROOT / "engine"
URL = f"unix://{SHARED}/docker.sock"
REGISTRY = "127.0.0.1:5000"
APP = f"{REGISTRY}/app:stable"
# The bcrypt hash is of `sesame`.
ACCOUNTS = "deploy:$2b$04$K10Wu2hhieogTL7egkh0hu5wS2DaCZeXXupQ6IXoY5D.y6N6VKQL2\n"
REGISTRY_CONFIG = f"""
version: 0.1
storage: {{filesystem: {{rootdirectory: /var/lib/registry}}}}
http: {{addr: "{REGISTRY}"}}
auth: {{htpasswd: {{realm: test, path: {SHARED}/accounts}}}}
"""
BOOT = f"""
export PATH={PROGRAMS}/usr/bin:{PROGRAMS}/usr/sbin:$PATH
docker-registry serve {SHARED}/registry.yml >{SHARED}/registry.log 2>&1 &
exec dockerd --host {URL} --iptables=false --ip-forward=false --bridge=none --storage-driver=vfs
"""
SERVE = """
trap exit TERM
trap 'echo hung up' HUP
echo "release $(cat /release)"
export
while :; do sleep 1 & wait; done
"""


def docker(*arguments: object, code: int | None = 0) -> str:
    environment = {**ENVIRONMENT, "DOCKER_HOST": URL}
    return run("docker", *arguments, code=code, env=environment, quiet=True).out.strip()


def inspect(name: str) -> dict:
    return json.loads(docker("inspect", name))[0]


def wait_for_log(fleet: Fleet, container: str, *lines: str) -> None:
    def logged() -> bool:
        return set(lines) <= set(docker("logs", container, code=None).replace("export ", "").splitlines())

    fleet.wait(f"{container} logs {lines}", logged, timeout=60)


def start_engine(fleet: Fleet) -> None:
    unpack(fleet.downloads, PROGRAMS)
    for name, path in (
        ("docker", PROGRAMS / "usr/bin/docker"),
        ("docker-compose", program("docker-compose")),
    ):
        Path("/usr/local/bin", name).unlink(missing_ok=True)
        Path("/usr/local/bin", name).symlink_to(path)
    shutil.rmtree("/root/.docker", ignore_errors=True)
    plugins = Path("/root/.docker/cli-plugins")
    plugins.mkdir(parents=True)
    (plugins / "docker-compose").symlink_to(program("docker-compose"))
    write(SHARED / "registry.yml", REGISTRY_CONFIG)
    write(SHARED / "accounts", ACCOUNTS)
    command = [TOOLS / "systemd-host", "--share", SHARED, "bash", "-c", BOOT]
    host = Process(command, SHARED / "dockerd.log")
    fleet.processes.append(host)
    fleet.hosts.append(host)
    login = ["login", "--username=deploy", "--password=sesame", REGISTRY]
    fleet.wait("the engine answers", lambda: docker("ps", code=None))
    fleet.wait("the registry answers", lambda: "Succeeded" in docker(*login, code=None))


def publish(release: str, image: str = APP) -> str:
    """Moves a tag in the registry and leaves it here as it was. Returns the new image's id."""
    folder = ROOT / "image"
    write(folder / "release", release)
    write(folder / "serve", SERVE)
    if not (folder / "bin").exists():
        (folder / "bin").mkdir()
        shutil.copy(next(PROGRAMS.rglob("bin/busybox")), folder / "bin")
        for name in ("sh", "sleep", "cat", "true"):
            (folder / "bin" / name).symlink_to("busybox")
    run("tar", "--create", "--file", ROOT / "image.tar", "--directory", folder, ".")
    before = docker("images", "--quiet", image)
    settings = ['CMD ["sh", "/serve"]', "ENV BASE=1", "LABEL maker=test", "EXPOSE 8080"]
    new = docker("import", *(f"--change={it}" for it in settings), ROOT / "image.tar", image)
    docker("push", image)
    if before:
        docker("tag", before, image)
    docker("rmi", "--force", new)
    return new


def events() -> list[str]:
    """The engine's last write: it keeps only so many."""
    shape = "{{.TimeNano}} {{.Type}} {{.Action}}"
    lines = docker("events", "--since=1", f"--until={time.time()}", "--format", shape)
    return lines.splitlines()[-1:]


def comments(states: dict[str, dict]) -> list[str]:
    return [state["comment"] for state in states.values()]


def web(*arguments: str) -> str:
    common = [f"image: {APP}", "cap_drop: ALL", "shutdown_timeout: 1"]
    return f"web: {{docker_container.running: [{', '.join([*common, *arguments])}]}}\n"


STACK = f"""
{APP}: docker_image.present
data: docker_volume.present
back: {{docker_network.present: [subnet: 10.9.0.0/24, labels: [tier=back]]}}
front: docker_network.present
"""
ON_BACK = "networks: [back: [aliases: [www], ipv4_address: 10.9.0.7]]"
MANY = (
    "environment: [MODE: 'a b,c', BASE: 2]",
    "binds: 'data:/data:ro'",
    "port_bindings: ['127.0.0.1:8000:80']",
    "restart_policy: 'on-failure:3'",
    "labels: [role=web]",
    "mem_limit: 64m",
    "shm_size: 1m",
    "hostname: shop",
    "extra_hosts: ['db:10.9.0.8']",
    "ulimits: nofile=512:1024",
    "log_driver: json-file",
    "log_opt: [max-size: 1m]",
    "healthcheck: {test: [NONE], interval: 60000000000}",
    "tmpfs: [/scratch: size=1m]",
    "read_only: true",
    "user: 1000",
    "working_dir: /bin/",
)


def containers(fleet: Fleet, local: Masterless) -> None:
    step("an image, a volume, networks and a container are made")
    preview, real = local.contract(STACK + web(ON_BACK, *MANY))
    equal(comments(preview)[-1], "Container 'web' would be created")
    equal(comments(real)[::4], [f"Image '{APP}' was pulled", "Created container 'web'"])
    equal(real["web"]["changes"]["state"], {"old": None, "new": "running"})
    wait_for_log(fleet, "web", "MODE='a b,c'", "BASE='2'", "HOSTNAME='shop'", "PWD='/bin'")
    equal(inspect("web")["NetworkSettings"]["Networks"]["back"]["IPAddress"], "10.9.0.7")
    equal(docker("port", "web"), "80/tcp -> 127.0.0.1:8000")

    step("arguments that are taken away replace it")
    preview, real = local.contract(web(ON_BACK))
    differences = real["web"]["changes"]["container"]
    equal(differences, preview["web"]["changes"]["container"])
    equal(differences["Config"]["Env"]["new"], ["BASE=1"])
    equal(sum(map(len, differences.values())), len(MANY) + 1)  # a published port is also exposed
    first = inspect("web")["Id"]

    step("a replacement that cannot start, and other mistakes, leave it running")
    local.refuses(web(ON_BACK, "command: /missing"), "The old container was kept")
    local.refuses(web("networks: [nowhere]"), "The following networks are not present: nowhere")
    local.refuses(web("enviroment: A=1"), "(did you mean 'environment'?)")
    local.refuses(
        f"""
        web: docker_container.absent
        {REGISTRY}/missing: docker_image.present
        host: docker_network.absent
        back: {{docker_network.present: [subnet: nonsense]}}
        """,
        "set force to True",
        "Error 404",
        "is Docker's own",
        "The old network was put back",
    )
    equal(docker("ps", "--all", "--no-trunc", "--format={{.ID}} {{.State}}"), f"{first} running")
    equal(changed(local.apply(STACK + web(ON_BACK))), [])

    step("networks change, and it stays the same container")
    _, real = local.contract("back: {docker_network.present: [subnet: 10.9.0.0/16]}")
    equal(real["back"]["changes"]["reconnected"], ["web"])
    equal(inspect("web")["NetworkSettings"]["Networks"]["back"]["IPAddress"], "10.9.0.7")
    local.contract(web("networks: [front]"))
    equal(list(inspect("web")["NetworkSettings"]["Networks"]), ["front"])
    _, real = local.contract("back: {docker_network.present: [containers: web]}")
    equal(real["back"]["changes"], {"connected": ["web"]})

    step("it is stopped, started and signalled")
    local.contract("web: docker_container.stopped")
    equal(local.call("docker.state", "web"), "stopped")
    _, real = local.contract(web())
    equal(real["web"]["changes"], {"state": {"old": "stopped", "new": "running"}})
    trigger, watch = "trigger: test.succeed_with_changes\n", "watch: [test: trigger]"
    equal(local.apply(trigger + web(watch, "watch_action: SIGHUP"))["web"]["result"], True)
    wait_for_log(fleet, "web", "hung up")
    equal(inspect("web")["Id"], first)
    equal(local.call("docker.restart", "web")["restarted"], True)
    equal(local.call("docker.list_containers"), ["web"])
    equal(comments(local.apply(trigger + web(watch)))[1], "Replaced container 'web'")

    step("a tag that has moved is pulled with force, and the container follows")
    second = publish("two")
    states = local.apply(f"{APP}: {{docker_image.present: [force: true]}}\n" + web())
    equal(states["web"]["changes"]["image"]["new"], second)
    wait_for_log(fleet, "web", "release two")

    step("images are built and loaded")
    write(ROOT / "context/Dockerfile", f"FROM {APP}\nENV BUILT=yes\n")
    docker("save", "--output", local.tree / "app.tar", APP)
    local.contract(f"""
        built: {{docker_image.present: [tag: one, build: {ROOT}/context]}}
        loaded: {{docker_image.present: [tag: one, load: 'salt://app.tar']}}
    """)
    check("BUILT=yes" in inspect("built:one")["Config"]["Env"], "the Dockerfile was used")
    equal(inspect("loaded:one")["Id"], second)

    step("a container that was made by hand with the same arguments is left alone")
    flags = ["--cap-drop=ALL", "--env=A=1", "--publish=81:80", "--restart=always", "--shm-size=1m"]
    docker("create", "--name=old", *flags, APP)
    same = web("env: A=1", "publish: '81:80'", "restart: always", "shm_size: 1m", "start: false")
    equal(changed(local.apply(same.replace("web", "old"))), [])

    step("everything is removed")
    local.contract(f"""
        front: docker_network.absent
        web: {{docker_container.absent: [force: true]}}
        old: docker_container.absent
        back: docker_network.absent
        data: docker_volume.absent
        images: {{docker_image.absent: [images: ['built:one', 'loaded:one', '{APP}']]}}
    """)
    equal(docker("ps", "--all", "--quiet") + docker("volume", "ls", "--quiet"), "")


PROJECT = f"""
x-common: &common {{image: "{APP}", cap_drop: [ALL]}}
volumes: {{files: {{}}}}
services:
  migrate: {{<<: *common, command: "true"}}
  web:
    <<: *common
    env_file: web.env
    environment: {{PRICE: $$5, COLOUR: $COLOUR}}
    volumes: ["files:/files"]
    depends_on: {{migrate: {{condition: service_completed_successfully}}}}
"""
SIDECAR = '  sidecar: {<<: *common, network_mode: "service:web"}\n'


def compose(fleet: Fleet, local: Masterless) -> None:
    folder = ROOT / "shop"
    up = f"shop: {{docker_compose.up: [name: {folder}, env: {{COLOUR: red}}]}}"

    def converges(expected: dict[str, str]) -> None:
        preview, real = local.contract(up)
        equal(preview["shop"]["changes"], {"services": expected})
        equal(real["shop"]["changes"]["services"].items() >= expected.items(), True)
        equal(changed(local.apply(up, "test=True")), [])

    step("a project comes up, and its migration does not run again")
    write(folder / "compose.yaml", PROJECT + SIDECAR)
    write(folder / "web.env", "SIZE=1\n")
    converges({"migrate": "created", "web": "created", "sidecar": "created"})

    step("a changed file of variables recreates its service, and one that has left is removed")
    write(folder / "compose.yaml", PROJECT)
    write(folder / "web.env", "SIZE=2\n")
    converges({"web": "recreated", "sidecar": "removed"})
    wait_for_log(fleet, "shop-web-1", "SIZE='2'", "COLOUR='red'", "PRICE='$5'")

    step("a service that was stopped is started")
    docker("stop", "shop-web-1")
    converges({"web": "started"})

    step("a watched change recreates it")
    watching = up.replace("env:", "watch: [test: trigger], env:")
    states = local.apply(f"trigger: test.succeed_with_changes\n{watching}")
    equal(states["shop"]["changes"], {"services": {"migrate": "recreated", "web": "recreated"}})

    step("the project is taken down")
    _, real = local.contract(f"shop: {{docker_compose.down: [name: {folder}, volumes: true]}}")
    equal(real["shop"]["changes"]["volumes"], {"shop_files": "removed"})
    equal(docker("ps", "--all", "--quiet"), "")
    write(folder / "compose.yaml", "services: {web: {imgae: app}}")
    local.refuses(up, "imgae")
    shutil.rmtree(folder)
    equal(changed(local.apply(f"{folder}: docker_compose.down")), [])


def credentials(local: Masterless) -> None:
    step("the registry needs a login, which a credential helper may hold")
    digests, config = local.call("docker.tag_digests", APP), ROOT / "client/config.json"
    equal(inspect(APP)["RepoDigests"], [f"{REGISTRY}/app@{digests['registry']}"])
    local.environment["DOCKER_CONFIG"] = str(config.parent)
    local.refuses(f"{APP}: {{docker_image.present: [force: true]}}", "no basic auth credentials")
    helper = Path("/usr/local/bin/docker-credential-test")
    write(helper, """#!/bin/sh\necho '{"Username": "deploy", "Secret": "sesame"}'\n""")
    helper.chmod(0o755)
    write(config, json.dumps({"credHelpers": {REGISTRY: "test"}}))
    equal(local.call("docker.tag_digests", APP), digests)


def follow_tag(fleet: Fleet) -> None:
    step("examples/follow-tag: the site is deployed")
    image = f"{REGISTRY}/site:stable"
    publish("first", image)

    def tree(name: str) -> dict[str, str]:
        files = (path for path in (EXAMPLE / name).rglob("*") if path.is_file())
        return {str(path.relative_to(EXAMPLE / name)): path.read_text() for path in files}

    pillar = tree("pillar")
    site = pillar["site.sls"].replace("registry.example.com", REGISTRY)
    pillar["site.sls"] = site.replace("interval: 60", "interval: 1")
    shutil.copytree(EXAMPLE / "reactor", "/srv/reactor")
    config = (EXAMPLE / "master.conf").read_text()
    master = fleet.master(config=config, states=tree("states"), pillar=pillar)
    minion = fleet.minion("web1", master, config=f"docker.url: {URL}")

    wait_for_log(fleet, "site-web-1", "release first")

    step("the tag moves, and the reactor pulls it and restarts the project")
    equal(changed(by_id(master.ask("web1", "state.apply", "site", "queue=True")["web1"])), [])
    # Pushing needs the tag on this engine for a moment, which no state run may see.
    minion.daemon.child.send_signal(signal.SIGSTOP)
    publish("second", image)
    minion.daemon.child.send_signal(signal.SIGCONT)
    wait_for_log(fleet, "site-web-1", "release second")
    equal(changed(by_id(master.ask("web1", "state.apply", "site", "queue=True")["web1"])), [])


@scenario("salt-call", download=download("docker.io docker-registry busybox-static"))
def docker_engine(fleet: Fleet) -> None:
    """Docker's states and Compose keep their contract, and a tag that moves is deployed."""
    start_engine(fleet)
    publish("one")
    local = Masterless(fleet, f"docker.url: {URL}", events)
    containers(fleet, local)
    compose(fleet, local)
    credentials(local)
    follow_tag(fleet)
