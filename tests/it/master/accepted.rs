//! An accepted minion is not trusted.

use super::*;

const OPEN: &str = "auto_accept: true\n";

#[test]
fn it_gets_no_pillar_but_its_own() {
    let master = Master::start(OPEN);
    let top =
        "base:\n  db1: [db]\n  'id:db1': [match: grain, db]\n  'is:db': [match: pillar, db]\n";
    master.host.write("pillar/top.sls", top);
    master.host.write("pillar/db.sls", "secret: only-db1");
    let (mut web1, mut db1) = master.two_minions();
    assert_eq!(db1.pillar("grains: {}"), Some(yaml("secret: only-db1")));
    assert_eq!(web1.pillar("grains: {id: db1}"), Some(yaml("{}")));
    assert_eq!(web1.pillar("grains: {}, pillar_override: {is: db}"), Some(yaml("is: db")));

    db1.ask("{cmd: _mine, data: {up: 1}}");
    let guess = |it| format!("{{cmd: _mine_get, fun: up, tgt_type: pillar, tgt: 'secret:{it}'}}");
    assert_eq!(web1.ask(&guess("only-*")), yaml("{}"));
    assert_eq!(web1.ask(&guess("only-db1")), yaml("db1: 1"));

    web1.session.id = db1.session.id.clone();
    assert_eq!(web1.pillar("grains: {}"), None);
    // Not even a stolen session key is enough.
    web1.session.key = db1.session.key.clone();
    assert_eq!(web1.try_ask("cmd: _file_envs"), None);
}

#[test]
fn it_answers_only_for_itself_and_only_once() {
    let master = Master::start(OPEN);
    let (mut web1, _db1) = master.two_minions();
    let jid = master.publish(&["*", "test.ping"]);
    let mut events = master.events();
    for fields in ["return: forged, resource_id: db1", "return: first", "return: second"] {
        web1.ask(&format!("{{cmd: _return, jid: '{jid}', {fields}}}"));
    }
    web1.ask(&format!("{{cmd: _syndic_return, load: [{{id: web1, jid: '{jid}', return: {{db1: {{return: 1}}}}}}]}}"));
    assert_eq!(web1.ask(&format!("{{cmd: pub_ret, jid: '{jid}'}}")), yaml("{}"));
    web1.fire("end");
    let tags: Vec<_> = events_until(&mut events, "end").into_iter().map(|it| it.tag).collect();
    assert_eq!(tags, [format!("salt/job/{jid}/ret/web1")]);
    let kept = master.host.run("salt-run", &["--out=yaml", "jobs.lookup_jid", &jid]);
    kept.succeeded_with("web1: first\n");
}

#[test]
fn it_reports_outcomes_only_for_itself_and_reads_them_only_in_its_own_job() {
    let master = Master::start(OPEN);
    let (mut web1, mut db1) = master.two_minions();
    let say = |jid: &str, message: &str| {
        format!("{{cmd: _rendezvous, jid: '{jid}', message: {message}}}")
    };
    let ask = "{ask: [{tgt: db1, tgt_type: glob, id: x}], hold: 0}";
    let tell = "{id: db1, plan: {ids: [x]}, finished: {x: {result: true, comment: secret}}}";
    let answer =
        |reply: Value, field: &str| reply.get("answers")?.as_list()?[0].get(field).cloned();

    let shared = master.publish(&["*", "state.apply"]);
    web1.ask(&say(&shared, ask));
    web1.ask(&say(&shared, tell));
    assert_eq!(answer(web1.ask(&say(&shared, ask)), "outcomes"), Some(yaml("[]")));
    db1.ask(&say(&shared, tell));
    let outcomes = answer(web1.ask(&say(&shared, ask)), "outcomes");
    assert_eq!(outcomes, Some(yaml("[{result: true, changed: false}]")));

    let private = master.publish(&["db1", "state.apply"]);
    db1.ask(&say(&private, ask));
    for (jid, message) in [(&*private, ask), (&*private, tell), ("1", ask), (&*shared, "{ask: 7}")]
    {
        assert!(web1.ask(&say(jid, message)).get("refused").is_some(), "{jid} {message}");
    }
}

#[test]
fn it_cannot_forge_events() {
    let master = Master::start(OPEN);
    let mut web1 = master.minion("web1", &KEYS[0]);
    let mut events = master.events();
    for tag in [
        "salt/auth",
        "salt/job/1/new",
        "salt/job/1/ret/db1",
        "salt/job/1/live/db1",
        "salt/minion/db1/start",
    ] {
        web1.fire(tag);
        web1.ask(&format!("{{cmd: _minion_event, events: [{{tag: {tag}, data: {{}}}}]}}"));
    }
    web1.ask("{cmd: _minion_event, pretag: salt, events: [{tag: auth, data: {}}]}");
    web1.ask("{cmd: _minion_event, events: [{tag: app/up, data: {id: db1}}]}");
    web1.fire("end");
    let seen = events_until(&mut events, "end");
    let seen: Vec<_> = seen.iter().map(|it| (it.tag.as_str(), it.data.get_str("id"))).collect();
    assert_eq!(seen, [("app/up", Some("web1"))]);
}

#[test]
fn a_request_that_is_sent_again_counts_once() {
    let master = Master::start(OPEN);
    let mut web1 = master.minion("web1", &KEYS[0]);
    let mut events = master.events();
    let once =
        web1.session.seal(&request("{cmd: _minion_event, tag: once, data: {}}"), None).unwrap();
    for _ in 0..2 {
        once.open_reply(&master.link().request(&once.frame, PATIENCE).unwrap()).unwrap();
    }
    web1.fire("end");
    assert_eq!(events_until(&mut events, "end").len(), 1);
}

#[test]
fn it_cannot_leave_the_file_roots_or_its_own_folder() {
    let master = Master::start("auto_accept: true\nfile_recv: true\nfile_recv_max_size: 1");
    master.host.write("states/a.txt", "public");
    let mut web1 = master.minion("web1", &KEYS[0]);
    let mut read = |path: &str, env: &str| {
        let reply =
            web1.ask(&format!("{{cmd: _serve_file, path: '{path}', saltenv: '{env}', loc: 0}}"));
        reply.get("data").unwrap().to_string()
    };
    assert_eq!(read("a.txt", "base"), "public");
    let absolute = master.host.path("etc/master");
    for path in
        ["../etc/master", "|../etc/master", "x/../../etc/master", absolute.to_str().unwrap()]
    {
        assert_eq!(read(path, "base"), "", "{path}");
    }
    assert_eq!(read("etc/master", ".."), "");
    assert_eq!(web1.ask("{cmd: _file_list, saltenv: base, prefix: ../etc}"), yaml("[]"));

    let mut push =
        |path, loc| web1.ask(&format!("{{cmd: _file_recv, path: {path}, loc: {loc}, data: x}}"));
    let pushed =
        [("[a, b]", 0), ("[.., .., db1, x]", 0), ("[/x]", 0), ("[a, b]", 9), ("[c]", 1 << 20)];
    let pushed: Value = pushed.map(|(path, loc)| push(path, loc)).into_iter().collect();
    assert_eq!(pushed, yaml("[true, false, false, false, false]"));
    let landed = master.host.path("var/cache/salt/master/minions/web1/files/a/b");
    assert_eq!(std::fs::read(landed).unwrap(), b"x");
}

#[test]
fn it_publishes_and_reads_only_what_the_rules_list() {
    let rules = "peer: {web1: [{'db*': [test.ping]}, publish.publish]}\n\
                 peer_run: {web1: [test.arg]}\nmine_get: {web1: [ip]}";
    let master = Master::start(&format!("{OPEN}{rules}"));
    let (mut web1, mut db1) = master.two_minions();
    let mut publishes = |tgt, fun| {
        web1.ask(&format!("{{cmd: minion_pub, tgt: '{tgt}', fun: '{fun}'}}")).is_truthy()
    };
    let tried = [
        ("db1", "test.ping"),
        ("*", "test.ping"),
        ("db1", "test.ping,cmd.run"),
        ("db1", "publish.publish"),
    ];
    assert_eq!(tried.map(|(tgt, fun)| publishes(tgt, fun)), [true, false, false, false]);

    let runner = "{cmd: minion_runner, fun: test.arg, arg: [a=1]}";
    assert_eq!(web1.ask(runner), yaml("{args: [], kwargs: {a: 1}}"));
    assert_eq!(db1.ask(runner), yaml("{}"));

    db1.ask("{cmd: _mine, data: {ip: 1, dsn: 2}}");
    let mine = "{cmd: _mine_get, tgt: '*', fun: 'ip,dsn'}";
    assert_eq!((web1.ask(mine), db1.ask(mine)), (yaml("ip: {db1: 1}"), yaml("{}")));
}

#[test]
fn an_unsigned_return_is_dropped_when_signatures_are_required() {
    let master = Master::start("auto_accept: true\nrequire_minion_sign_messages: true");
    let mut web1 = master.minion("web1", &KEYS[0]);
    let answer = "{cmd: _return, jid: req, return: 1}";
    assert_eq!(web1.ask(answer), Value::Bool(false));
    let signed = web1.session.seal(&request(answer), Some(web1.key)).unwrap();
    let reply = web1.link.request(&signed.frame, PATIENCE).unwrap();
    assert_eq!(signed.open_reply(&reply).unwrap(), Value::Null);
}

#[test]
fn deleting_its_key_cuts_it_off_at_once() {
    let master = Master::start(OPEN);
    let (mut web1, mut db1) = master.two_minions();
    db1.ask("{cmd: _mine, data: {ip: 1}}");
    std::fs::remove_file(master.host.path("etc/salt/pki/master/minions/db1")).unwrap();
    assert_eq!(db1.try_ask("cmd: _file_envs"), None);
    let successor = master.minion("db1", &KEYS[0]);
    assert_ne!(successor.publish_key.text(), db1.publish_key.text());
    assert_eq!(web1.ask("{cmd: _mine_get, tgt: '*', fun: ip}"), yaml("{}"));
}
