"""The flags of `salt`, `salt-cp` and the runners, as they hold under either master."""

import random
import re

from .harness import ROOT, Fleet, check, equal, lines, scenario, step
from .targeting import start_job

PILLAR = {
    "top.sls": "base: {'*': [role]}",
    "role.sls": "role: {{ grains.get('role', 'none') }}",
}


@scenario()
def salt_flags(fleet: Fleet) -> None:
    """Static output, subsets, summaries, previews, compound jobs and the rarer targets."""
    master = fleet.master(pillar=PILLAR)
    web1 = fleet.minion("web1", master, grains={"role": "web", "url": "http://a"})
    master.wait_for(web1, fleet.minion("db1", master, grains={"role": "db"}))

    step("--static prints one document")
    printed = master.salt("--static", "--out=json", "--out-indent=-1", "*", "test.ping")
    equal((len(printed.out.splitlines()), printed.json()), (1, {"db1": True, "web1": True}))

    step("the rarer targets")
    equal(master.ask("-J", "role:w.b", "test.ping"), {"web1": True})
    equal(master.ask("-G", "--delimiter=|", "url|http://a", "test.ping"), {"web1": True})
    equal(sorted(master.ask("-S", "127.0.0.0/8", "test.ping")), ["db1", "web1"])
    equal(master.salt("--preview-target", "-G", "role:db").out, "- db1\n")

    step("--subset runs on that many")
    log = ROOT / "subset"
    equal(len(master.ask("--subset=1", "*", "cmd.run", f"echo ran >> {log}")), 1)
    equal(lines(log), ["ran"])

    step("each function of a compound job gets its own arguments")
    equal(
        master.ask("web1", "test.ping,test.echo", ",", "one,two"),
        {"web1": {"test.ping": True, "test.echo": "one,two"}},
    )

    step("the job's id and the summary")
    printed = master.salt("--show-jid", "web1", "test.ping").out
    check(re.fullmatch(r"jid: \d{20}\nweb1:\n    True\n", printed), "the id comes first")
    master.salt("-v", "--summary", "-L", "web1,nobody", "test.ping", code=1).says(
        "Executing job with jid ",
        "nobody:\n    Minion did not return. [No response]",
        "# of minions targeted: 2\n# of minions returned: 1\n",
        "Minions not responding: nobody\n",
    )

    step("a job that outlasts the timeout is waited for")
    equal(master.ask("-t1", "web1", "cmd.run", "sleep 4; echo late"), {"web1": "late"})

    step("a batch exits with the highest code")
    master.salt("-b", "50%", "--batch-wait=0.2", "*", "cmd.run", "exit 3", code=3)
    master.salt("--batch-safe-limit=2", "--batch-safe-size=1", "*", "test.ping").says(
        "switching to batch execution", "Executing run on ['db1']"
    )


@scenario("salt-cp")
def salt_cp(fleet: Fleet) -> None:
    """Files and folders are copied to a minion, whole or in pieces."""
    master = fleet.master(config="salt_cp_chunk_size: 40000")
    web1 = fleet.minion("web1", master)
    master.wait_for(web1)
    tree, noise = ROOT / "tree", random.Random(1).randbytes(100_000)
    (tree / "empty").mkdir(parents=True)
    (tree / "note").write_text("grüezi\n")
    (tree / "tool").write_bytes(noise)
    (tree / "tool").chmod(0o750)

    step("a text file goes in one job")
    copied = master.salt_cp("--out=json", "web1", tree / "note", web1.root).json()
    equal(copied, {"web1": {str(web1.root / "note"): True}})
    equal((web1.root / "note").read_text(), "grüezi\n")

    step("a folder goes in pieces, with its modes")
    master.salt_cp("--chunked", "web1", tree, web1.root / "copy")
    copy = web1.root / "copy/tree"
    equal(sorted(path.name for path in copy.iterdir()), ["empty", "note", "tool"])
    check((copy / "tool").read_bytes() == noise, "the pieces make the file")
    equal((copy / "tool").stat().st_mode & 0o777, 0o750)
    master.salt_cp("--chunked", "web1", tree / "absent", web1.root, code=42)


@scenario("salt-run", "salt-key")
def runners(fleet: Fleet) -> None:
    """The runners that show and clear what the master knows of jobs and minions."""
    master = fleet.master(config="gather_job_timeout: 2", states={"a/b.sls": ""}, pillar=PILLAR)
    web1 = fleet.minion("web1", master, grains={"role": "web"})
    db1 = fleet.minion("db1", master, grains={"role": "db"})
    master.wait_for(web1, db1)

    def listed(*arguments: str) -> list[str]:
        return [line[2:] for line in master.salt_run(*arguments).out.splitlines()]

    step("jobs are found by function and by metadata")
    jid = start_job(master, "--metadata={ticket: 7}", "*", "test.echo", "hello")
    fleet.wait("both answer", lambda: len(master.runner("jobs.lookup_jid", jid)) == 2)
    equal(list(master.runner("jobs.list_jobs", "search_metadata={ticket: 7}")), [jid])
    job = master.runner("jobs.last_run", "function=test.echo")[jid]
    equal((job["Minions"], job["Result"]["db1"]["return"]), (["db1", "web1"], "hello"))
    equal(master.runner("jobs.exit_success", jid), {"db1": True, "web1": True})

    step("a runner is a job too")
    master.salt_run("--jid=20260101000000000001", "test.arg", "1", "k=v")
    (record,) = master.runner("jobs.lookup_jid", "20260101000000000001").values()
    equal((record["fun"], record["success"]), ("runner.test.arg", True))
    equal(record["return"], {"args": [1], "kwargs": {"k": "v"}})

    step("grains, pillar and files, as the master has them")
    equal(master.runner("cache.grains", "web1")["web1"]["role"], "web")
    equal(master.runner("cache.pillar", "db*"), {"db1": {"role": "db"}})
    equal(master.runner("pillar.show_pillar", "web1", "role=edge"), {"role": "edge"})
    equal(master.runner("pillar.show_top"), {"base": {"*": ["role"]}})
    equal(master.runner("match.compound_matches", "G@role:db", "db1"), {"res": "db1"})
    equal(listed("fileserver.file_list"), ["a/b.sls"])
    master.salt_run("cache.clear_grains", "web1")
    equal(master.runner("cache.grains", "web1"), {"web1": {}})
    equal(listed("cache.list", "grains"), ["db1"])
    equal(master.runner("cache.fetch", "pillar", "db1"), {"role": "db"})
    equal(master.runner("saltutil.sync_all")["runners"], [])

    step("functions on the master and on minions")
    equal(master.salt_run("salt.cmd", "test.echo", "here").out, "here\n")
    equal(master.runner("salt.execute", "db1", "test.echo", "arg=[there]"), {"db1": "there"})
    master.salt_run("survey.hash", "*", "test.ping").says("- db1\n      - web1\n")
    master.salt_run("error.error", "name=Exception", "message=oh no", code=1).says("oh no")

    step("a stopped minion is down, and can be removed")
    db1.daemon.stop()
    equal(master.runner("manage.status", "timeout=3"), {"up": ["web1"], "down": ["db1"]})
    equal(listed("manage.down", "removekeys=True", "timeout=3"), ["db1"])
    equal(master.keys()["minions"], ["web1"])
