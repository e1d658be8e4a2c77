"""Real services that several scenarios need."""

import socket
from pathlib import Path

from .harness import ENVIRONMENT, ROOT, TOOLS, Fleet, Process, run


def program(name: str) -> Path:
    """A program from conda-forge, which `tests/run` has installed."""
    return Path(run(TOOLS / "services", quiet=True).out.strip()) / name


def download(packages: str) -> str:
    """A scenario's script for Debian's packages. Reinstalled, since this machine may have them."""
    return f"""
apt-get update --quiet
apt-get install --quiet --yes --download-only --reinstall --no-install-recommends \\
  -o Dir::Cache::archives="$1" -o APT::Sandbox::User=root {packages}
"""


def unpack(downloads: Path, folder: Path) -> None:
    """Unpacks Debian's packages without installing them, which is quicker and starts nothing."""
    folder.mkdir(parents=True)
    script = 'for package in "$1"/*.deb; do dpkg-deb --extract "$package" "$2" & done; wait'
    run("bash", "-c", script, "unpack", downloads, folder)


def serve(fleet: Fleet, name: str, port: int, *command: object) -> Process:
    """Starts a server, and waits until it listens on loopback."""

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    ROOT.mkdir(parents=True, exist_ok=True)
    process = Process([str(word) for word in command], ROOT / f"{name}.log")
    fleet.processes.append(process)
    fleet.wait(f"{name} listens", listens)
    return process


class Vault:
    """A Vault in memory, with a store of each version: `secret` (2) and `kv` (1)."""

    URL = "http://127.0.0.1:8200"

    def __init__(self, fleet: Fleet) -> None:
        self.program = program("vault")
        flags = ("-dev", "-dev-root-token-id=root-token", "-dev-no-store-token")
        self.daemon = serve(fleet, "vault", 8200, self.program, "server", *flags)
        fleet.wait("Vault is ready", lambda: self("secrets", "list", code=None).count("secret/"))
        self("secrets", "enable", "-version=1", "kv")

    def __call__(self, *words: object, **options: object) -> str:
        env = ENVIRONMENT | {"VAULT_ADDR": self.URL, "VAULT_TOKEN": "root-token"}
        return run(self.program, *words, env=env, quiet=True, **options).out.strip()
