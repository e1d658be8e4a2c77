"""The schedule and beacons, managed by states and pillar, as the master's event bus sees them."""

import json

from .harness import ROOT, Fleet, by_id, check, equal, lines, scenario, step

STATES = {
    "watch.sls": """
        inotify:
          beacon.present:
            - save: True
            - files: {/srv/fleet/watched: {mask: [close_write]}}
            - disable_during_state_run: True
            - interval: 0.2

        nightly:
          schedule.present:
            - function: test.echo
            - job_args: [tonight]
            - cron: 0 3 * * *
    """,
    "edit.sls": "/srv/fleet/watched/by-state: {cmd.run: [name: touch /srv/fleet/watched/by-state]}",
    "unwatch.sls": "inotify: {beacon.absent: [save: True]}\nnightly: schedule.absent",
}
PILLAR = {
    "top.sls": "base: {'*': [data]}",
    "data.sls": """
        schedule:
          slow: {function: cmd.run, args: ['echo >> /srv/fleet/slow; sleep 900'], seconds: 1}
          broken: {function: test.ping, when: teatime}
        beacons:
          load: [averages: {1m: [1000, 2000]}]
          memusage: [percent: 0%]
    """,
}


@scenario("salt-run", "salt-call")
def minion_routines(fleet: Fleet) -> None:
    """Every kind of beacon reports, and states manage beacons and the schedule."""
    (ROOT / "watched").mkdir(parents=True)
    master = fleet.master(states=STATES, pillar=PILLAR)
    listener = master.spawn("salt-run", "state.event")
    web1 = fleet.minion("web1", master)
    master.wait_for(web1)

    def heard(prefix: str) -> list[dict]:
        events = [line.split("\t") for line in lines(listener.log) if line.endswith("}")]
        return [json.loads(event[1]) for event in events if event[0].startswith(prefix)]

    def applied(*arguments: str) -> list[tuple[bool | None, bool]]:
        states = by_id(master.ask("web1", "state.apply", *arguments)["web1"]).values()
        return [(state["result"], bool(state["changes"])) for state in states]

    step("pillar's beacons report")
    for name, key in {"load": "15m", "memusage": "memusage"}.items():
        event = fleet.wait(name, lambda name=name: heard(f"salt/beacon/web1/{name}/"))[0]
        check(event["id"] == "web1" and event[key] >= 0, f"{event} is a reading")
    spec = "[{beacon_module: service}, {services: {no-such-service: {}}}]"
    master.ask("web1", "beacons.add", "daemons", spec)
    event = fleet.wait("service", lambda: heard("salt/beacon/web1/daemons/no-such-service"))[0]
    equal(event["no-such-service"], {"running": False})
    master.ask("web1", "beacons.add", "again", "[beacon_module: status, loadavg: [1-min]]")
    event = fleet.wait("status", lambda: heard("salt/beacon/web1/again/"))[0]
    equal(list(event["data"]["loadavg"]), ["1-min"])

    step("states add a beacon and a job, once")
    equal(applied("watch", "test=True"), [(None, True)] * 2)
    equal(applied("watch"), [(True, True)] * 2)
    equal(applied("watch"), [(True, False)] * 2)
    next_run = web1.call("schedule.show_next_fire_time", "nightly")["next_fire_time"]
    check(next_run.endswith("T03:00:00"), "the job is planned for three")
    web1.call("schedule.run_job", "nightly")
    fleet.wait("it runs", lambda: any(job.get("return") == "tonight" for job in heard("salt/job/")))

    step("after a restart the beacon reports changes, but not those of a state run")
    web1.daemon.stop()
    web1.daemon.start()
    master.wait_for(web1)
    applied("edit")

    def changes() -> set[tuple[str, str]]:
        (ROOT / "watched/by-hand").write_text("x")
        return {(it["path"], it["change"]) for it in heard("salt/beacon/web1/inotify/")}

    equal(fleet.wait("it reports", changes), {(f"{ROOT}/watched/by-hand", "IN_CLOSE_WRITE")})

    step("maxrunning holds across that restart, and a faulty entry is named")
    equal(len(lines(ROOT / "slow")), 1)
    check(any("'broken' will not run" in line for line in lines(web1.daemon.log)), "it is logged")

    step("what comes from pillar cannot be deleted, and the rest can")
    equal(master.ask("web1", "schedule.delete", "slow", code=1)["web1"]["result"], False)
    equal(applied("unwatch"), [(True, True)] * 2)
    equal(sorted(web1.call("schedule.list", "return_yaml=False")), ["broken", "slow"])
