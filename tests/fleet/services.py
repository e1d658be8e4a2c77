"""Real services that several scenarios need."""

import socket
from pathlib import Path

from .harness import ENVIRONMENT, ROOT, TOOLS, Fleet, Process, run


def program(package: str, name: str) -> Path:
    """A program from conda-forge, which `tests/run` has installed."""
    return Path(run(TOOLS / "services", package, quiet=True).out.strip()) / name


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
        self.program = program("vault", "vault")
        flags = ("-dev", "-dev-root-token-id=root-token", "-dev-no-store-token")
        self.daemon = serve(fleet, "vault", 8200, self.program, "server", *flags)
        fleet.wait("Vault is ready", lambda: self("secrets", "list", code=None).count("secret/"))
        self("secrets", "enable", "-version=1", "kv")

    def __call__(self, *words: object, **options: object) -> str:
        env = ENVIRONMENT | {"VAULT_ADDR": self.URL, "VAULT_TOKEN": "root-token"}
        return run(self.program, *words, env=env, quiet=True, **options).out.strip()
