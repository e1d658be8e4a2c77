"""`sylvite doctor` names each obstacle between a minion and its master."""

import shutil
from pathlib import Path
from typing import Any

from .harness import Fleet, Result, check, equal, run, scenario, step, write


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@scenario("salt-key")
def doctor(fleet: Fleet) -> None:
    """Name, port, key states, a changed master key, permissions and native mode are told apart."""
    master = fleet.master(auto_accept=False)
    web1 = fleet.minion("web1", master)
    fleet.wait("web1 is pending", lambda: master.keys()["minions_pre"] == ["web1"])
    sylvite, pki = fleet.binaries.path("salt-minion").resolve(), web1.etc / "pki/minion"
    filed, extra = master.etc / "pki/master", web1.etc / "minion.d/doctor.conf"

    def examine(settings: str = "", code: int = 1, **options: Any) -> Result:
        write(extra, settings)
        before = contents(web1.etc)
        result = run(sylvite, "doctor", "-c", web1.etc, code=code, **options)
        check(contents(web1.etc) == before, "the doctor writes nothing")
        return result

    step("a pending key, and a minion that is not running")
    fingerprint = master.salt_key("-f", "web1", "--out=json").json()["minions_pre"]["web1"]
    examine().says("Sylvite's minion is running", fingerprint, "salt-key --accept web1")
    web1.daemon.stop()
    master.salt_key("-y", "-a", "web1")
    (pki / "minion.pub").unlink()
    examine().says("The minion is not running", "accepts this minion, in native mode")
    equal(list(filed.glob("minions_native/*")), [])
    examine("native: False").says("on Salt's wire", f"port {master.publish_port}, which carries")

    step("settings, names and ports")
    examine("master_port: [").says("doctor.conf:", "does not start")
    examine("master_fingr: x").says("Did you mean 'master_finger'?")
    examine("master: nowhere.invalid").says("does not resolve", "doctor.conf:1")
    examine("master_port: 1").says("Nothing listens at 127.0.0.1:1.")
    examine(f"master_port: {master.publish_port}").says("not a master's port for requests")
    examine("native: False\npublish_port: 1").says("port 1 cannot be reached")
    examine("master_finger: 'ab:cd'").says("but master_finger is ab:cd")
    examine("master_type: disable", code=0).says("without a master")

    step("a healthy minion, whose key is then kept off Salt's wire")
    write(extra, "")
    web1.daemon.start()
    fleet.wait("web1 has gone native", (filed / "minions_native/web1").exists)
    examine(code=0)
    examine("native: False").says("keeps the minion out", "minions_native/web1")
    examine(f"master_port: {master.ret_port}\nid: web1", code=0).says("changed since it started")
    web1.daemon.stop()

    step("permissions and damage")
    examine(user="nobody").says("may not read", "cannot write to")
    shutil.chown(pki, "nobody")
    examine("user: nobody").says(f"chown nobody {pki}/minion.pem")
    examine(f"cachedir: {web1.etc}/minion/cache").says("minion is not a folder")
    examine("pki_dir: /elsewhere").says("There is no key", "A master answers")
    write(web1.etc / "damaged/minion.pem", "junk")
    examine(f"pki_dir: {web1.etc}/damaged").says("key is unusable", "from a backup")

    step("a changed master key, a denied key and a rejected one")
    shutil.copy(pki / "minion.pub", pki / "minion_master.pub")
    examine().says("The master key has changed", f"remove {pki}/minion_master.pub", fingerprint)
    (pki / "minion_master.pub").unlink()
    shutil.copy(filed / "master.pub", filed / "minions/db1")
    examine("id: db1").says("rejected or denied", "salt-key --delete db1")
    equal(master.keys()["minions_denied"], ["db1"])
    master.salt_key("-y", "--include-accepted", "-r", "web1")
    examine().says("salt-key --include-rejected --accept web1")
    master.salt_key("-y", "--include-rejected", "--accept", "web1")
    examine().says("accepts this minion")
