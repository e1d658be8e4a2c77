"""A real sshd on the sandbox's loopback, for the scenarios and the benchmark of `salt-ssh`."""

import shutil
import socket
import subprocess
import time
from pathlib import Path

from .services import download

DOWNLOAD = download("openssh-server sudo")
PORT = 2222
HOME = Path("/run/test-sshd")
KEY = HOME / "login-key"
CONFIG = f"""
ListenAddress 127.0.0.1:{PORT}
HostKey {HOME}/host-key
PidFile none
UsePAM yes
MaxStartups 100
"""


def quietly(*command: object) -> None:
    words = [str(word) for word in command]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise OSError(f"{' '.join(words)}: {done.stdout}{done.stderr}")


def new_key(path: Path, passphrase: str = "") -> None:
    path.unlink(missing_ok=True)
    quietly("ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path)


def authorize(user: str, key: Path = KEY) -> None:
    folder = Path(f"~{user}/.ssh").expanduser()
    folder.mkdir(exist_ok=True)
    with (folder / "authorized_keys").open("a") as keys:
        keys.write(Path(f"{key}.pub").read_text())


def start(downloads: Path, config: str = "") -> subprocess.Popen[bytes]:
    """Installs sshd and sudo, and lets KEY log in as root. Call it only in a sandbox."""
    # Unpacked and not configured, which would spend seconds on host keys that are not used.
    for package in downloads.glob("*.deb"):
        unpack = 'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink -C /'
        quietly("sh", "-c", unpack, package)
    Path("/etc/sudoers").chmod(0o440)
    quietly("sh", "-c", "id sshd || useradd --system sshd")
    # Whatever this machine's root has set up must neither slow a login nor steer it.
    Path("/root/.bashrc").unlink(missing_ok=True)
    shutil.rmtree("/root/.ssh", ignore_errors=True)
    for folder in (HOME, Path("/run/sshd")):
        folder.mkdir(parents=True, exist_ok=True)
    for key in (KEY, HOME / "host-key"):
        new_key(key)
    authorize("root")
    (HOME / "config").write_text(CONFIG + config)
    daemon = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", HOME / "config", "-E", HOME / "log"])
    while daemon.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", PORT)) == 0:
                return daemon
        time.sleep(0.05)
    raise OSError(f"sshd did not start: {(HOME / 'log').read_text()}")
