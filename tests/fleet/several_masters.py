"""Masters that share a PostgreSQL database. These need Sylvite's."""


import json
import shutil
import signal
from pathlib import Path

from . import postgresql
from .delivery import RAN, await_fate, background, outcome, start, work
from .harness import (
    ROOT,
    TOOLS,
    Binaries,
    Fleet,
    Master,
    Minion,
    by_id,
    check,
    equal,
    lines,
    run,
    scenario,
    step,
    write,
)
from .postgresql import AUTHORITY, PASSWORD, PORT, Database, url
from .remote import MARKS, after, by_minion, remote, touch, until
from .short_lived import Container, create_token, listed

REACTED, TICKS, USERS = ROOT / "reacted", ROOT / "ticks", ROOT / "users"
CONFIG = f"""
log_level: debug
token_file: {ROOT}/token
pillar_opts: True
external_auth: {{file: {{^filename: {USERS}, ada: ['test.*']}}}}
reactor: [{{'app/*': [salt://note.sls]}}]
"""
ROUTINES = f"""
ephemeral_minions: {{'ci-*': 1, two: 10}}
schedule:
  tick:
    function: salt.cmd
    args: [cmd.run, 'date +%s >> {TICKS}']
    kwargs: {{python_shell: True}}
    seconds: 3
    run_on_start: False
"""
SECRET, GIVEN = "between-us", ROOT / "given"
SECRET_PILLAR = f"ext_pillar: [cmd_json: cat {ROOT}/secret.json]\n"
STATES = {
    "given.sls": f"{GIVEN}: {{file.managed: [contents_pillar: given]}}",
    "give.sls": "give: {salt.state: [tgt: two, sls: given, pillar: {given: {{ pillar.word }}}]}",
    "note.sls": f"note: {{local.cmd.run: [tgt: two, arg: ['echo {{{{ tag }}}} >> {REACTED}']]}}",
    # `one` ends only after `two` has, so its return cannot be what releases `two`.
    "meet.sls": by_minion(
        one={"first": touch("first"), "hold": until("second")},
        two={"waited": after(remote("one", "first")), "second": touch("second")},
    ),
}


def shared(name: str, address: str) -> str:
    return f"id: {name}\nstore_url: {address}\n"


def copy_key_pair(source: Master, name: str) -> Path:
    keys = ROOT / name / "etc/salt/pki/master"
    keys.mkdir(parents=True, mode=0o700, exist_ok=True)
    for file in ("master.pem", "master.pub"):
        shutil.copy(source.etc / "pki/master" / file, keys)
    return keys


def join(fleet: Fleet, name: str, config: str, like: Master | None = None) -> Master:
    if like:
        copy_key_pair(like, name)
    master = fleet.master(name, config=config, states=STATES, auto_accept=False)
    await_log(fleet, master, "The master is ready")
    return master


def await_log(fleet: Fleet, master: Master, text: str, times: int = 1) -> None:
    fleet.wait(f"{master.name} logs {text!r}", lambda: master.daemon.log.read_text().count(text) >= times)


def minion_of(fleet: Fleet, minion_id: str, *masters: Master) -> Minion:
    addresses = [f"127.0.0.1:{master.ret_port}" for master in masters]
    config = f"master: {addresses}\nmaster_type: failover\nacceptance_wait_time: 0.5\n"
    return fleet.minion(minion_id, masters[0], config=config, grains={"role": minion_id})


def await_keys(fleet: Fleet, master: Master, folder: str, *ids: str) -> None:
    def are_there() -> bool:
        return master.keys()[folder] == list(ids)

    fleet.wait(f"{master.name} has {ids} in {folder}", are_there)


def await_seats(fleet: Fleet, master: Master, **seats: list[str]) -> None:
    def are_taken() -> bool:
        found = master.runner("store.masters")
        return seats.items() <= {name.split(":")[0]: ids for name, ids in found.items()}.items()

    fleet.wait(f"the minions are at {seats}", are_taken)


def log_in(master: Master) -> None:
    write(USERS, "ada:lovelace\n")
    login = ("-a", "file", "--username", "ada", "--password", "lovelace", "-T")
    equal(master.ask(*login, "one", "test.ping"), {"one": True})


def use_token(master: Master) -> None:
    """Without the master's own key, `salt` has only the token of `log_in`, which allows `test.*`."""
    key = master.root / "var/cache/salt/master/.root_key"
    hidden = key.rename(ROOT / "key")
    equal(master.ask("one", "test.ping"), {"one": True})
    check(master.salt("one", "grains.get", "id", code=None).code, "the token's rules hold")
    hidden.rename(key)


def check_password_is_unseen(master: Master) -> None:
    shown = [master.salt_run("test.get_opts", quiet=True), master.salt("--config-dump", quiet=True)]
    shown.append(master.salt("one", "pillar.items", "unmask=True", quiet=True))
    for result in shown:
        check("store_url" in result.out and PASSWORD not in result.out, "no setting shows it")
    for log in ROOT.glob("**/*.log"):
        check(PASSWORD not in log.read_text(errors="replace"), f"{log} does not show it")


def share_keys(fleet: Fleet, east: Master, west: Master) -> tuple[Minion, Minion]:
    step("a key that is pending at one master is accepted at the other")
    one, two = minion_of(fleet, "one", east, west), minion_of(fleet, "two", west, east)
    await_keys(fleet, west, "minions_pre", "one", "two")
    west.salt_key("-y", "-A")
    await_keys(fleet, east, "minions", "one", "two")
    # While they were pending they have tried each master in turn.
    for minion in (one, two):
        minion.daemon.stop()
        minion.daemon.start()
    await_seats(fleet, east, east=["one"], west=["two"])

    step("a join token of one master is good at the other, and only as often as it allows")
    token = create_token(east, "ci-*", "--uses", 1)
    fleet.wait("it is shared", lambda: any((west.etc / "pki/master/join_tokens").iterdir()))
    Container(fleet, "ci-1", west.ret_port).job("ci-1", token, "test.ping")
    Container(fleet, "ci-2", east.ret_port).refused("ci-2", token, "used")
    fleet.wait("its count is shared", lambda: listed(east, token)["used"] == 1)

    step("an ephemeral minion that has gone is removed everywhere; one at the other master is not")
    await_keys(fleet, west, "minions", "one", "two")
    return one, two


def share_jobs(fleet: Fleet, east: Master, west: Master, one: Minion, two: Minion) -> None:
    step("a job at either master reaches both, by id and by grains")
    for master in (east, west):
        master.wait_for(one, two)
        equal(master.ask("*", "grains.get", "role"), {"one": "one", "two": "two"})
        equal(master.salt_run("manage.present", "--out=txt").out.count("one"), 1)
    west.ask("two", "grains.setval", "rack", "r7")
    fleet.wait("east has the grain", lambda: east.salt("-G", "rack:r7", "test.ping", code=None).code == 0)
    jid = start(east, "*", *work("both"))
    done = {"one": "done both", "two": "done both"}
    fleet.wait("west has the returns", lambda: west.runner("jobs.lookup_jid", jid) == done)
    equal(lines(RAN), ["both", "both"])

    step("the mine and login tokens are shared")
    one.call("mine.send", "role", "mine_function=grains.get", "role")
    equal(two.call("mine.get", "*", "role"), {"one": "one"})
    log_in(east)
    use_token(west)

    step("a state waits for one on a minion of the other master")
    MARKS.mkdir()
    met = west.ask("*", "state.apply", "meet")
    equal(list(by_id(met["two"])), ["waited", "second"])


def share_a_secret(database: Database, east: Master) -> None:
    step("a secret in a job reaches the other master's minion whole, and the database sealed")
    east.salt_run("state.orchestrate", "give")
    equal(lines(GIVEN), [SECRET])
    dump = run(database.bin / "pg_dump", url(), quiet=True).out
    check(b"state.sls".hex() in dump, "the job is there")
    check(SECRET not in dump and SECRET.encode().hex() not in dump, "its secret is not")


def share_events(fleet: Fleet, east: Master, west: Master, one: Minion) -> None:
    step("an event shows once on each bus, and is reacted to once")
    watchers = [master.spawn("salt-run", "state.event") for master in (east, west)]

    def heard(tag: str) -> list[int]:
        return [sum(line.startswith(f"{tag}\t") for line in lines(it.log)) for it in watchers]

    fleet.wait("both listen", lambda: one.call("event.send", "probe") and all(heard("probe")))
    one.call("event.send", "app/first")
    west.salt_run("event.send", "app/second")
    fleet.wait("both reactions have run", lambda: len(lines(REACTED)) >= 2)
    jid = start(west, "one", "test.ping")
    tags = ["app/first", "app/second", f"salt/job/{jid}/new", f"salt/job/{jid}/ret/one"]
    fleet.wait("the return is heard", lambda: all(heard(tags[-1])))
    equal([heard(tag) for tag in tags], [[1, 1]] * 4)
    equal(sorted(lines(REACTED)), tags[:2])
    for watcher in watchers:
        watcher.stop()


def serve_salts_minion(fleet: Fleet, east: Master, west: Master) -> None:
    step("Salt's own minion gets the other master's jobs")
    ours = fleet.binaries
    fleet.binaries = Binaries(ours.master, Path(run(TOOLS / "reference-salt").out.strip()))
    old = fleet.minion("old", west)
    fleet.binaries = ours
    await_keys(fleet, east, "minions_pre", "ci-2", "old")
    east.salt_key("-y", "-a", "old")
    east.wait_for(old)
    old.daemon.kill()
    east.salt_key("-y", "-d", "old")
    await_keys(fleet, west, "minions", "one", "two")


def lose_a_master(fleet: Fleet, east: Master, west: Master) -> None:
    step("a master is killed in mid-job: its minion moves, and every return arrives")
    RAN.unlink()
    waiting = background(west.command("salt", "--out=json", "*", *work("waited", True)), "waited")
    orphan = start(east, "*", *work("orphan", True))
    fleet.wait("all four have begun", lambda: len(lines(RAN)) == 4)
    east.daemon.kill()
    ticks, meanwhile = len(lines(TICKS)), start(west, "one", *work("meanwhile"))
    for name in ("waited", "orphan"):
        (ROOT / f"{name}.go").touch()
    equal(outcome(waiting, 0).json(), {"one": "done waited", "two": "done waited"})
    done = {"one": "done orphan", "two": "done orphan"}
    fleet.wait("the returns are kept", lambda: west.runner("jobs.lookup_jid", orphan) == done)
    await_fate(fleet, west, meanwhile, "returned")
    equal(sorted(lines(RAN)), ["meanwhile", "orphan", "orphan", "waited", "waited"])
    await_seats(fleet, west, west=["one", "two"])
    fleet.wait("the schedule goes on", lambda: len(lines(TICKS)) > ticks)

    step("a master that was down learns of keys, and passes on what was done to its own")
    pem = (west.etc / "pki/master/minions/one").read_text()
    write(west.etc / "pki/master/minions_rejected/bad", pem)
    east.salt_key("-y", "-d", "two").says("only when the master here is running")
    east.daemon.start()
    await_keys(fleet, east, "minions_rejected", "bad")
    await_keys(fleet, west, "minions", "one")
    equal(east.ask("*", "test.ping"), {"one": True})


def check_schedule(master: Master) -> None:
    step("the schedule has run once in each interval, whichever master ran it")
    jids = master.runner("jobs.list_jobs", "search_function=runner.salt.cmd", quiet=True)
    stamps = [int(it[8:10]) * 3600 + int(it[10:12]) * 60 + int(it[12:]) / 1e6 for it in jids]
    # Two masters that each ran it would give twice as many. A slow machine gives fewer.
    intervals = (stamps[-1] - stamps[0]) % 86400 / 3
    check(3 <= len(stamps) <= intervals * 1.2 + 2, f"{len(stamps)} runs fit {intervals} intervals")


@scenario("salt-key", "salt-call", "salt-run", download=postgresql.DOWNLOAD)
def several_masters(fleet: Fleet) -> None:
    """Two masters on PostgreSQL work as one, and one of them can be lost in mid-job."""
    database = Database(fleet)
    write(ROOT / "secret.json", json.dumps({"word": SECRET}))
    write(ROOT / "password", f"{PASSWORD}\n")
    query = f"sslmode=verify-full&sslrootcert={AUTHORITY}&password_file={ROOT}/password"
    address = f"postgresql://salt@127.0.0.1:{PORT}/fleet?{query}"
    east = join(fleet, "east", shared("east", address) + CONFIG + ROUTINES + SECRET_PILLAR)
    west = join(fleet, "west", shared("west", address) + CONFIG + ROUTINES, like=east)
    one, two = share_keys(fleet, east, west)
    share_jobs(fleet, east, west, one, two)
    share_a_secret(database, east)
    share_events(fleet, east, west, one)
    serve_salts_minion(fleet, east, west)
    lose_a_master(fleet, east, west)
    check_schedule(west)
    check_password_is_unseen(west)


def move_from_sqlite(fleet: Fleet) -> tuple[Master, Minion]:
    step("a master on SQLite has history, grains, a mine, a login and a kept job")
    east = join(fleet, "east", "id: east\n" + CONFIG)
    one = minion_of(fleet, "one", east)
    await_keys(fleet, east, "minions_pre", "one")
    east.salt_key("-y", "-A")
    east.wait_for(one)
    one.call("mine.send", "role", "mine_function=grains.get", "role")
    log_in(east)
    threads = Path(f"/proc/{east.daemon.child.pid}/task").glob("*/comm")
    check("postgres\n" not in map(Path.read_text, threads), "nothing runs for PostgreSQL")
    east.salt_run("store.import", code=1).says("store_url")
    one.daemon.stop()
    kept = start(east, "--deliver-within", "1h", "one", *work("kept"))
    questions = [("jobs.list_jobs", "search_function=[test.ping,cmd.run,mine.send]")]
    questions += [("cache.grains", "one"), ("cache.mine", "one"), ("jobs.lookup_jid", kept)]
    before = [east.runner(*question, quiet=True) for question in questions]
    east.daemon.stop()

    step("one command moves it all, and a second run adds nothing")
    write(east.etc / "master.d/store.conf", f"store_url: {url()}\n")
    count = east.runner("store.import")
    check(all(count.values()), f"there was some of each kind: {count}")
    equal(set(east.runner("store.import").values()), {0})
    (east.root / "var/cache/salt/master/store.sqlite3").unlink()
    east.daemon.start()
    await_log(fleet, east, "The master is ready", times=2)
    after_the_move = [east.runner(*question, quiet=True) for question in questions]
    equal(after_the_move[1:], before[1:])
    check(before[0] and before[0].items() <= after_the_move[0].items(), "the history is whole")
    one.daemon.start()
    await_fate(fleet, east, kept, "returned")
    equal(lines(RAN), ["kept"])
    use_token(east)
    return east, one


def refuse_to_start(fleet: Fleet, database: Database) -> None:
    step("a master that cannot use the database says why, and not with which password")
    etc = ROOT / "odd/etc/salt"
    base = f"root_dir: {ROOT}/odd\ninterface: 127.0.0.1\nret_port: 4600\npublish_port: 4601\n"

    def refused(settings: str, *reasons: str) -> None:
        write(etc / "master", f"{base}keysize: 2048\n{settings}\n")
        result = run(fleet.binaries.path("salt-master"), "-c", etc, code=1).says(*reasons)
        check(PASSWORD not in result.out + result.err, "the password is not shown")

    place = f"PostgreSQL at 127.0.0.1:{PORT}/fleet"
    refused(f"store_url: {url(password=PASSWORD * 2)}", place, "password authentication failed")
    refused(f"store_url: {url(password='a@' + PASSWORD)}", "setting 'store_url'", "percent-encoded")
    refused(f"store_url: {url('?sslmode=require')}", place, "certificate")
    refused(f"store_url: {url()}\njob_cache: False", "needs job_cache")
    refused(f"store_url: {url()}", "has another key", "master.pem")
    database.sql("UPDATE sylvite.format SET version = version + 1")
    refused(f"store_url: {url()}", place, "a later release wrote it")
    database.sql("UPDATE sylvite.format SET version = version - 1")


def outlast_an_outage(fleet: Fleet, database: Database, east: Master, west: Master, one: Minion) -> None:
    step("in an outage, jobs are refused with the cause")
    RAN.unlink()
    jid = start(east, "*", *work("outage", True))
    fleet.wait("both have begun", lambda: len(lines(RAN)) == 2)
    watcher = west.spawn("salt-run", "state.event")
    fleet.wait("it listens", lambda: one.call("event.send", "probe") and lines(watcher.log))
    database.crash()
    place = f"PostgreSQL at 127.0.0.1:{PORT}/fleet"
    refusal = east.salt("*", *work("refused"), code=None).says("The job was not sent", place)
    check(refusal.code, "salt fails")
    west.salt_run("jobs.list_jobs", code=1).says(place)

    step("returns, events, reactions, grains and keys wait for its end")
    (ROOT / "outage.go").touch()
    for master in (east, west):
        await_log(fleet, master, "cannot be stored")
    one.call("event.send", "app/outage")
    write(one.etc / "grains", "rack: 7\n")
    one.call("pillar.items", quiet=True)
    pem = (east.etc / "pki/master/minions/one").read_text()
    write(east.etc / "pki/master/minions_rejected/bad", pem)
    database.start()
    done = {"one": "done outage", "two": "done outage"}
    fleet.wait("the returns are kept", lambda: west.runner("jobs.lookup_jid", jid) == done)
    fleet.wait("the reaction runs", lambda: lines(REACTED))
    await_keys(fleet, west, "minions_rejected", "bad")
    equal(west.runner("cache.grains", "one", quiet=True)["one"]["rack"], 7)
    equal(west.ask("*", "test.ping"), {"one": True, "two": True})
    equal((lines(RAN), lines(REACTED)), (["outage", "outage"], ["app/outage"]))
    heard = [line.split("\t")[0] for line in lines(watcher.log)]
    equal((heard.count("app/outage"), heard.count(f"salt/job/{jid}/ret/one")), (1, 1))
    watcher.stop()


def drop_a_stale_job(fleet: Fleet, east: Master, west: Master) -> None:
    step("a master that hears of a job too late does not run it")
    west.daemon.child.send_signal(signal.SIGSTOP)
    jid = start(east, "-t1", "two", *work("stale"))
    fleet.wait("its time is over", lambda: "sent again" not in json.dumps(east.runner("jobs.fates", jid)))
    west.daemon.child.send_signal(signal.SIGCONT)
    check("never reached" in await_fate(fleet, east, jid, "not_run"), "the minion says so")
    check("stale" not in lines(RAN), "it has not run")


def trim_history(fleet: Fleet, master: Master) -> None:
    step("the oldest jobs go when the history is too large")
    jids = []
    for _ in range(3):
        jids.append(start(master, "one", "cmd.run", "head -c 400000 /dev/zero | tr '\\0' x"))
        await_fate(fleet, master, jids[-1], "returned")

    def kept() -> list[str]:
        return [it for it in master.runner("jobs.list_jobs", quiet=True) if it in jids]

    fleet.wait("the first has gone", lambda: kept() == jids[1:])


@scenario("salt-key", "salt-call", "salt-run", download=postgresql.DOWNLOAD)
def shared_store(fleet: Fleet) -> None:
    """A SQLite store moves to PostgreSQL, whose outage is reported and loses nothing."""
    database = Database(fleet)
    write(ROOT / "east/etc/salt/master.d/patience.conf", "gather_job_timeout: 2\n")
    east, one = move_from_sqlite(fleet)
    refuse_to_start(fleet, database)

    step("a master that joins with old copies of keys does not bring back a deleted one")
    pem = (east.etc / "pki/master/minions/one").read_text()
    write(east.etc / "pki/master/minions/gone", pem)
    deleted = "SELECT contents IS NULL FROM sylvite.key_files WHERE path = 'minions/gone'"
    fleet.wait("the key is shared", lambda: database.sql(deleted) == "f")
    east.salt_key("-y", "-d", "gone")
    fleet.wait("and its deletion", lambda: database.sql(deleted) == "t")
    write(copy_key_pair(east, "west") / "minions/gone", pem)
    west = join(fleet, "west", shared("west", url()) + CONFIG + "keep_jobs_megabytes: 1\n")
    equal(west.keys()["minions"], ["one"])
    two = minion_of(fleet, "two", west)
    await_keys(fleet, east, "minions_pre", "two")
    east.salt_key("-y", "-A")
    east.wait_for(one, two)

    outlast_an_outage(fleet, database, east, west, one)
    drop_a_stale_job(fleet, east, west)
    trim_history(fleet, west)
    check_password_is_unseen(west)
