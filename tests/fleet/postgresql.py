"""A real PostgreSQL on loopback, from Debian's packages, with a password and a certificate."""

import os
import signal
from pathlib import Path

from .harness import ROOT, Fleet, Process, run, write
from .services import download

VERSION = r"$(apt-cache depends postgresql | grep -oPm1 'postgresql-\K[0-9]+')"
DOWNLOAD = download(f"postgresql-{VERSION} postgresql-client-{VERSION} openssl")
PASSWORD = "c0rrect-h0rse"
PORT = 15432
HOME = ROOT / "postgresql"
AUTHORITY = HOME / "authority.pem"
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
SETTINGS = f"""
    port = {PORT}
    listen_addresses = '127.0.0.1'
    unix_socket_directories = ''
    ssl = on
    ssl_cert_file = '{HOME}/server.pem'
    ssl_key_file = '{HOME}/server.key'
"""
# An ordinary account, as the manual has it.
ACCOUNT = f"CREATE ROLE salt LOGIN PASSWORD '{PASSWORD}'\nCREATE DATABASE fleet OWNER salt\n"


def url(query: str = "", port: int = PORT, password: str = PASSWORD) -> str:
    return f"postgresql://salt:{password}@127.0.0.1:{port}/fleet{query}"


def make_certificates() -> None:
    new = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
    own = ["-subj", "/CN=authority", "-keyout", HOME / "authority.key", "-out", AUTHORITY]
    run(*AS_NOBODY, *new, *own, quiet=True)
    server = ["-subj", "/CN=server", "-keyout", HOME / "server.key", "-out", HOME / "server.pem"]
    signed = ["-CA", AUTHORITY, "-CAkey", HOME / "authority.key"]
    terms = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    run(*AS_NOBODY, *new, *server, *signed, *terms, quiet=True)


class Database:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet, data = fleet, HOME / "data"
        # Unpacked and not installed, which would make a cluster of its own.
        for package in fleet.downloads.glob("*.deb"):
            unpack = 'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink -C /'
            run("sh", "-c", unpack, package)
        self.bin = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
        HOME.mkdir(parents=True)
        run("chown", "nobody", HOME)
        make_certificates()
        run(*AS_NOBODY, self.bin / "initdb", "--no-sync", data, quiet=True)
        write(data / "postgresql.auto.conf", SETTINGS)
        write(data / "pg_hba.conf", "host fleet salt 127.0.0.1/32 scram-sha-256\n")
        server = [*AS_NOBODY, self.bin / "postgres"]
        run(*server, "--single", "-D", data, "postgres", stdin=None, input=ACCOUNT, quiet=True)
        self.server = Process([*server, "-D", data], HOME / "postgres.log")
        fleet.processes.append(self.server)
        self.await_service()

    def await_service(self) -> None:
        ask = [self.bin / "pg_isready", "-h", "127.0.0.1", "-p", PORT]
        self.fleet.wait("PostgreSQL serves", lambda: run(*ask, code=None).code == 0)

    def crash(self) -> None:
        """It ends at once, and has to recover from its log."""
        self.server.stopped = True
        os.kill(self.server.child.pid, signal.SIGQUIT)
        self.server.child.wait()

    def start(self) -> None:
        self.server.start()
        self.await_service()

    def sql(self, statement: str) -> str:
        return run(self.bin / "psql", "-Atc", statement, url()).out.strip()
