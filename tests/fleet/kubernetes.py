"""The kubectl states and examples/microservice, against a real API server on loopback.

There is no kubelet and no controller, so objects are stored and checked but no pod runs.
"""

import base64
import json
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from .contract import Masterless, changed
from .harness import ROOT, TOOLS, Fleet, Process, by_id, check, equal, run, scenario, step, write
from .services import download, program, unpack

EXAMPLE = TOOLS.parents[1] / "examples/microservice"
CLUSTER = ROOT / "cluster"
KUBECONFIG = CLUSTER / "kubeconfig"
CLIENT = f"""
apiVersion: v1
kind: Config
clusters:
  - name: test
    cluster: {{server: "https://127.0.0.1:6443", certificate-authority: {CLUSTER}/apiserver.crt}}
users: [{{name: admin, user: {{token: sesame}}}}]
contexts: [{{name: test, context: {{cluster: test, user: admin}}}}]
current-context: test
"""
# The custom object comes before its definition, and both before their namespace.
SHOP = """
apiVersion: example.test/v1
kind: Widget
metadata: {name: first, namespace: shop}
spec: { {{ field }}: 1}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties: {spec: {type: object, properties: { {{ field }}: {type: integer}}}}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Secret
metadata: {name: web, namespace: shop}
stringData: {password: {{ password }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: {{ replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web}]
      volumes: [{name: keys, secret: {secretName: web, defaultMode: 0440}}]
"""
WEB = "shop/deployment.apps/web"


def kubectl(*arguments: str, code: int | None = 0) -> str:
    return run("kubectl", f"--kubeconfig={KUBECONFIG}", *arguments, code=code, quiet=True).out


def stored(namespace: str, name: str) -> dict:
    return json.loads(kubectl("get", f"--namespace={namespace}", name, "--output=json"))


def spawn(fleet: Fleet, name: str, *command: object) -> None:
    fleet.processes.append(Process(list(command), CLUSTER / f"{name}.log"))


def start_cluster(fleet: Fleet) -> None:
    Path("/usr/local/bin/kubectl").unlink(missing_ok=True)
    Path("/usr/local/bin/kubectl").symlink_to(program("kubectl"))
    write(KUBECONFIG, CLIENT)
    write(CLUSTER / "tokens", "sesame,admin,1,system:masters\n")
    run("openssl", "genrsa", "-out", CLUSTER / "accounts.key", "2048")
    spawn(fleet, "etcd", program("etcd"), f"--data-dir={CLUSTER}/etcd")
    options = {
        "etcd-servers": "http://127.0.0.1:2379",
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "cert-dir": CLUSTER,
        "token-auth-file": CLUSTER / "tokens",
        "service-account-issuer": "https://127.0.0.1:6443",
        "service-account-key-file": CLUSTER / "accounts.key",
        "service-account-signing-key-file": CLUSTER / "accounts.key",
        "service-cluster-ip-range": "10.96.0.0/24",
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    spawn(fleet, "kube-apiserver", program("kube-apiserver"), *flags)
    fleet.wait("the API server is ready", lambda: kubectl("get", "--raw=/readyz", code=None) == "ok")
    fleet.wait("it has made its own Service", lambda: kubectl("get", "services", code=None))


def versions() -> str:
    kinds = "namespaces,crds,secrets,configmaps,deployments,services"
    shape = "jsonpath={.items[*].metadata.resourceVersion}"
    return kubectl("get", kinds, "--all-namespaces", "--output", shape)


def shop(state: str = "applied", *more: str, **context: object) -> str:
    context = {"field": "size", "password": "first-secret", "replicas": 1, **context}
    source = ["source: 'salt://shop.yaml'", "template: jinja", f"context: {json.dumps(context)}"]
    return f"shop: {{kubectl.{state}: [{', '.join([*source, *more])}]}}"


def manifests(local: Masterless) -> None:
    step("objects are made, with their namespace and the definition of their kind")
    write(local.tree / "shop.yaml", SHOP)
    preview, real = local.contract(shop())
    equal(sorted(preview["shop"]["changes"]), sorted(real["shop"]["changes"]))
    equal(real["shop"]["comment"], "5 objects changed")
    check("first-secret" not in json.dumps([preview, real]), "the secret is hidden")
    volume = stored("shop", "deployment/web")["spec"]["template"]["spec"]["volumes"][0]
    equal(volume["secret"]["defaultMode"], 0o440)
    equal(changed(local.apply(shop(), "test=True")), [])

    step("a dry run shows the server's diff, and the real run the same")
    preview, real = local.contract(shop(replicas=3, password="other-secret"))
    equal(preview["shop"]["changes"], real["shop"]["changes"])
    edits = {
        name: re.findall(r"^[-+] .*", change["diff"], re.M)
        for name, change in real["shop"]["changes"].items()
    }
    hidden = ["-  password: (hidden, old)", "+  password: (hidden, new)"]
    equal(edits, {"shop/secret/web": hidden, WEB: ["-  replicas: 1", "+  replicas: 3"]})

    step("what the server refuses changes nothing; a field that another has set needs force")
    kubectl("scale", "--namespace=shop", "deployment/web", "--replicas=5")
    before = versions()
    local.refuses(shop(), 'conflict with "kubectl"')
    local.refuses(shop("applied", "force_conflicts: true", replicas=-1), "must be greater than")
    local.refuses(shop("absent", "kube_context: elsewhere"), "elsewhere")
    equal(versions(), before)
    local.contract(shop("applied", "force_conflicts: true"))
    equal(stored("shop", "deployment/web")["spec"]["replicas"], 1)

    step("an object uses a field that its definition gains in the same run")
    local.contract(shop(field="weight"))
    equal(stored("shop", "widget/first")["spec"], {"weight": 1})

    step("objects written in the state; a key that is dropped goes from the cluster")
    settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: %s}"
    inline = f"settings: {{kubectl.%s: [namespace: shop, contents: {settings}]}}"
    local.apply(inline % ("applied", "{a: 'yes', b: '2'}"))
    local.contract(inline % ("applied", "{a: 'yes'}"))
    equal(stored("shop", "configmap/settings")["data"], {"a": "yes"})
    lost = (inline % ("applied", "{}")).replace("shop", "nowhere")
    local.refuses(lost, 'namespaces "nowhere" not found')

    step("objects are deleted")
    _, real = local.contract(inline % ("absent", "{}"))
    equal(real["settings"]["changes"], {"shop/configmap/settings": "deleted"})
    # With no controller to empty it, a namespace is never quite gone.
    _, real = local.contract(shop("absent", "wait: false"))
    equal(real["shop"]["comment"], "5 objects deleted")
    equal(kubectl("get", "--namespace=shop", "deployments,secrets", "--output=name"), "")
    local.refuses(shop("absent", "timeout: 5"), "Failed to delete namespace/shop")


def start_postgres(fleet: Fleet) -> None:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    folder, as_postgres = CLUSTER / "postgres", ["runuser", "-u", "postgres", "--"]
    write(folder / "password", "admin's")
    shutil.chown(folder, "postgres")
    login = ["--username=provisioner", f"--pwfile={folder}/password", "--auth=scram-sha-256"]
    run(*as_postgres, programs / "initdb", "--no-sync", *login, folder / "data", quiet=True)
    spawn(fleet, "postgres", *as_postgres, programs / "postgres", "-D", folder / "data", "-k", folder)
    fleet.wait("PostgreSQL answers", lambda: not run("pg_isready", "-h", folder, code=None).code)


def try_redis(fleet: Fleet, secret: dict[str, str]) -> None:
    """Runs Redis as a kubelet would run its container, and signs in as the service would."""
    unpack(fleet.downloads, Path("/opt/redis"))
    libraries = ":".join(map(str, Path("/opt/redis/usr/lib").glob("*-linux-gnu")))
    inside = ["env", f"LD_LIBRARY_PATH={libraries}", "PATH=/opt/redis/usr/bin"]
    pod = stored("checkout", "deployment/orders-redis")["spec"]["template"]["spec"]
    arguments = [re.sub(r"\$\((\w+)\)", lambda it: secret[it[1]], word) for word in pod["containers"][0]["args"]]
    spawn(fleet, "redis", *inside, *arguments)
    host = urlsplit(secret["REDIS_URL"]).hostname
    equal(stored("checkout", f"service/{host}")["spec"]["selector"], {"app": "orders-redis"})
    ping = [*inside, "redis-cli", "-u", secret["REDIS_URL"].replace(host, "127.0.0.1"), "ping"]
    fleet.wait("Redis answers", lambda: run(*ping, code=None).out == "PONG\n")
    run(*inside, "redis-cli", "ping", code=None).says("NOAUTH")


def microservice(fleet: Fleet, local: Masterless) -> None:
    step("examples/microservice: ten lines make a database, a Redis, a Jenkinsfile and manifests")
    start_postgres(fleet)
    workspace, description = ROOT / "workspace", (EXAMPLE / "service.yaml").read_text()
    equal(len(description.splitlines()), 10)
    write(workspace / "service.yaml", description)
    shutil.copytree(EXAMPLE / "states", local.tree, dirs_exist_ok=True)
    platform = local.tree / "platform.yaml"
    platform.write_text(platform.read_text().replace("db.example.com", "127.0.0.1"))
    write(local.root / "minion", f"root_dir: {local.root}\n")
    local.command += ["--file-root", local.tree]
    local.environment |= {
        "WORKSPACE": str(workspace),
        "KUBECONFIG": str(KUBECONFIG),
        "PASSWORD_SEED": "seed",
        "POSTGRES_ADMIN_PASSWORD": "admin's",
    }
    _, real = local.contract("include: [microservice]")
    equal(sorted(changed(real)), ["database", "database-user", "deployed", "jenkinsfile", "manifests"])

    encoded = stored("checkout", "secret/orders")["data"]
    secret = {key: base64.b64decode(value).decode() for key, value in encoded.items()}
    query = "CREATE TABLE orders (); SELECT current_user, current_database()"
    run("psql", "-Atc", query, secret["DATABASE_URL"]).says("checkout_orders|checkout_orders")
    try_redis(fleet, secret)
    written = workspace / "deploy/kubernetes.yaml"
    kubectl("diff", "--server-side", "--field-manager=sylvite", f"--filename={written}")
    jenkinsfile = (workspace / "Jenkinsfile").read_text()
    check("IMAGE = 'registry.example.com/checkout/orders:1.4.2'" in jenkinsfile, "it is built")
    for password in (secret["REDIS_PASSWORD"], urlsplit(secret["DATABASE_URL"]).password):
        check(password not in written.read_text() + json.dumps(real), "no password is shown")

    step("the Jenkinsfile's own command previews a new version; a mistake is named")
    write(workspace / "service.yaml", description.replace("1.4.2", "1.5.0"))
    words = re.search(r"sh 'salt-call (.* test=True)'", jenkinsfile)[1]
    words = words.replace("/opt/platform/states", str(local.tree)).split()
    preview = run(*local.command[:3], "--out=json", *words, env=local.environment).json()["local"]
    equal(list(by_id(preview)["deployed"]["changes"]), ["checkout/deployment.apps/orders"])
    write(workspace / "service.yaml", description.replace("replicas", "replcas"))
    errors = local.call("state.apply", "microservice", code=1)
    check("'replcas' is not a setting" in errors[0], "the mistake is named")


@scenario("salt-call", download=download("redis-server redis-tools"))
def kubernetes(fleet: Fleet) -> None:
    """Manifests are applied, previewed and removed, and examples/microservice does its job."""
    start_cluster(fleet)
    local = Masterless(fleet, f"kubernetes.kubeconfig: {KUBECONFIG}", versions)
    manifests(local)
    microservice(fleet, local)
