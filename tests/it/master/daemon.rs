//! The daemon's own life, and what it does unasked.

use std::os::unix::fs::PermissionsExt;

use sys::process::{Signal, signal};

use super::*;

#[test]
fn it_runs_once_keeps_its_secrets_and_stops_cleanly() {
    let mut master = Master::start("");
    master.host.run("salt-master", &[]).failed_saying(1, "already running");
    let mode = |path| master.host.path(path).metadata().unwrap().permissions().mode() & 0o777;
    let private = ["etc/salt/pki/master", "var/cache/salt/master/store.sqlite3"];
    assert_eq!(private.map(mode), [0o700, 0o600]);
    signal(master.process.id(), Signal::SIGTERM).unwrap();
    assert_eq!(master.process.wait().unwrap().code(), Some(0));
    assert!(!master.host.path("var/run/salt-master.pid").exists());
}

#[test]
fn the_reactor_starts_every_kind_of_reaction() {
    let host = Host::new();
    let reactions = "\
job: {local.test.echo: [tgt: {{ data.id }}, args: [text: {{ tag }}]]}
keys: {wheel.key.list: [match: acc]}
run: {runner.test.arg: [args: [a: 1]]}
here: {caller.file.touch: [args: [{{ opts.root_dir }}/touched]]}
";
    host.write("states/react.sls", reactions);
    let settings = "auto_accept: true\nreactor: ['app/*': [salt://missing.sls, salt://react.sls]]";
    let master = Master::start_on(host, settings);
    let mut events = master.events();
    master.minion("web1", &KEYS[0]).fire("app/up");
    let mut seen = Map::new();
    while seen.len() < 3 {
        let wanted = |tag: &str| tag.ends_with("/ret") || tag.ends_with("/publish");
        let event =
            events.next_matching(&wanted, Some(Instant::now() + PATIENCE)).unwrap().unwrap();
        seen.insert(event.data.get("fun"), event.data.get("return").or(event.data.get("arg")));
    }
    let expected =
        "{test.echo: [{__kwarg__: true, text: app/up}], wheel.key.list: {minions: [web1]},
                     runner.test.arg: {args: [], kwargs: {a: 1}}}";
    assert_eq!(Value::from(seen), yaml(expected));
    let deadline = Instant::now() + PATIENCE;
    while !master.host.path("touched").exists() {
        assert!(Instant::now() < deadline, "the caller reaction did not run");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_login_is_held_to_its_rules() {
    let host = Host::new();
    host.write("users", "ann:apple\n");
    let settings = format!(
        "auto_accept: true\npublisher_acl_blacklist: {{modules: [test.sleep]}}\n\
         external_auth: {{file: {{^filename: {}, ann: [{{'web*': ['test.*']}}, {{'@key': [list]}}]}}}}",
        host.path("users").display()
    );
    let master = Master::start_on(host, &settings);
    master.two_minions();
    let login = |password| ["--auth=file", "--username=ann", "--password", password];
    let salt = |password, tgt, fun| {
        master.host.run("salt", &[&login(password)[..], &["--async", tgt, fun]].concat())
    };
    assert_eq!(salt("apple", "web1", "test.ping").code, Some(0));
    salt("pear", "web1", "test.ping").failed_saying(1, "Authentication error occurred.");
    salt("apple", "*", "test.ping")
        .failed_saying(1, "No rule in external_auth:file lets ann run test.ping on db1, web1.");
    salt("apple", "web1", "test.sleep").failed_saying(1, "publisher_acl_blacklist:modules");
    assert!(
        master.host.run("salt-run", &["--out=yaml", "jobs.list_jobs"]).out.contains("User: ann")
    );

    let under = |jid: &str, fun: &str| {
        let login = "{eauth: file, username: ann, password: apple}";
        let load =
            format!("{{cmd: publish, tgt: web1, fun: {fun}, jid: '{jid}', kwargs: {login}}}");
        strangers::clear(&master, &load).get("error").is_none()
    };
    let roots = master.publish(&["web1", "test.ping"]);
    let own = "20200101000000000000";
    let pinged =
        [&*roots, "nocache", "99990101000000000000", own, own].map(|jid| under(jid, "test.ping"));
    assert_eq!(pinged, [false, false, false, true, true]);
    assert!(!under(own, "test.echo"));

    let key = |words: &[&str]| master.key(&[&login("apple")[..], words].concat());
    key(&["-l", "acc"]).succeeded_with("Accepted Keys:\ndb1\nweb1\n");
    key(&["-yD"]).failed_saying(1, "lets ann run key.glob_match (@wheel)");
}

#[test]
fn a_subscriber_makes_its_minion_present_and_takes_a_seat() {
    let master = Master::start(
        "auto_accept: true\nmax_minions: 1\npresence_events: true\nloop_interval: 0.1",
    );
    let mut events = master.events();
    master.minion("web1", &KEYS[0]).ask("cmd: _file_envs");
    let mut subscriber = std::net::TcpStream::connect(("127.0.0.1", master.ports[0])).unwrap();
    std::io::Read::read_exact(&mut subscriber, &mut [0]).unwrap();
    assert!(matches!(
        master.sign_in("db1", &KEYS[1]),
        Answer::Refused(proto::message::Refusal::Full)
    ));
    let mut change = || {
        let wanted = |tag: &str| tag == "salt/presence/change";
        let event =
            events.next_matching(&wanted, Some(Instant::now() + PATIENCE)).unwrap().unwrap();
        ["new", "lost"].map(|field| event.data.get(field).unwrap().to_string())
    };
    assert_eq!(change(), ["['web1']", "[]"]);
    drop(subscriber);
    assert_eq!(change(), ["[]", "['web1']"]);
}

#[test]
fn the_schedule_starts_runners() {
    let master = Master::start("schedule: {tick: {function: test.arg, args: [now], seconds: 1}}");
    let wanted = |tag: &str| tag.starts_with("salt/run/") && tag.ends_with("/ret");
    let event = master.events().next_matching(&wanted, Some(Instant::now() + PATIENCE)).unwrap();
    assert_eq!(event.unwrap().data.get("return"), Some(&yaml("{args: [now], kwargs: {}}")));
}
