//! What is fuzzed. A target may refuse any input, and panics only if the product has a fault.

use std::sync::{Arc, LazyLock};

use api::{Ctx, Job, Services, Template};
use config::{Config, Role};
use proto::event::Decoder;
use proto::join::{Challenge, Claim, JoinToken};
use proto::message::{
    self, ClearRequest, Envelope, Publication, PublishReply, Request, SignInReply,
};
use target::{Known, Options};
use value::{Map, Value};

pub type Target = fn(&[u8]);

pub const ALL: [(&str, Target); 5] = [
    ("zmtp", proto::zmtp::fuzz),
    ("records", proto::native::fuzz),
    ("message", messages),
    ("target", targets),
    ("jinja", jinja),
];

pub fn named(name: &str) -> Option<Target> {
    ALL.iter().find(|(known, _)| *known == name).map(|(_, target)| *target)
}

fn yaml_map(text: &str) -> Map {
    value::yaml::load(text).unwrap().to().unwrap()
}

/// The input as it is, and as YAML that is then packed: mutated text stays a well-formed message
/// far more often than mutated msgpack does.
fn messages(input: &[u8]) {
    read_frame(input);
    if let Some(written) = str::from_utf8(input).ok().and_then(|it| value::yaml::load(it).ok()) {
        read_frame(&message::pack(&written));
    }
    let _ = JoinToken::parse(&String::from_utf8_lossy(input));
}

fn read_frame(frame: &[u8]) {
    let _ = (Envelope::parse(frame), Publication::parse(frame));
    let _ = (Challenge::parse(frame), Claim::parse(frame));
    let _ = SignInReply::parse(frame).map(|it| (it.master_key(), it.claimed_refusal()));
    let mut events = Decoder::default();
    events.inlet().extend_from_slice(frame);
    while let Ok(Some(_)) = events.next_event() {}

    let Ok(value) = message::unpack(frame) else { return };
    // The first round may still turn the bytes of an unknown extension into text.
    let reread = |packed: &[u8]| message::pack(&message::unpack(packed).unwrap());
    let settled = reread(&message::pack(&value));
    assert_eq!(reread(&settled), settled);
    let _ = PublishReply::parse(value.clone());
    let Value::Map(load) = value else { return };
    if let Ok(Some(request)) = Request::parse(&load) {
        let again = Request::parse(&request.to_load()).unwrap().unwrap();
        assert_eq!(again.command(), request.command());
    }
    let _ = ClearRequest::parse(load.clone()).map(|it| it.map(|request| request.to_load()));
    let _ = message::Job::parse(load).map(|job| job.jid.time());
}

/// The target's type, a space, and the target.
fn targets(input: &[u8]) {
    static DATA: LazyLock<Map> = LazyLock::new(|| {
        yaml_map(
            "{os: Debian, roles: [web, {a: b}], n: {1: 2.5, 'x:y': ~}, ipv4: [10.0.0.1], ipv6: ['::1']}",
        )
    });
    static GROUPS: LazyLock<Map> =
        LazyLock::new(|| yaml_map("{web: 'web* or N@db', db: [db1, db2], ring: 'N@ring or web1'}"));
    let text = String::from_utf8_lossy(input);
    let Some((kind, written)) = text.split_once(' ') else { return };
    let words: Value = written.split(' ').collect();
    for (tgt, delimiter) in [(written.into(), None), (words, Some("|"))] {
        let options = Options { delimiter, nodegroups: Some(&GROUPS) };
        if let Ok(target) = target::Target::parse(&tgt, kind, &options) {
            let matches = target.matches(&Known { id: "web1", grains: &DATA, pillar: &DATA });
            assert!(target.ids().is_none_or(|ids| ids.contains(&"web1") == matches));
        }
    }
}

/// An SLS file, through the pre-pass, the evaluator and YAML. There are no functions to call.
fn jinja(input: &[u8]) {
    /// These leave the process, for the network, the disk or `gpg`.
    const OUTSIDE: [&str; 5] =
        ["connection_check", "dns_check", "file_hashsum", "gpg", "list_files"];
    static CONFIG: LazyLock<Arc<Config>> = LazyLock::new(|| Config::defaults(Role::Minion).into());
    static GRAINS: LazyLock<Arc<Map>> = LazyLock::new(|| {
        yaml_map("{id: web1, os: Debian, os_family: Debian, roles: [web]}").into()
    });
    let text = String::from_utf8_lossy(input);
    if OUTSIDE.iter().any(|word| text.contains(word)) {
        return;
    }
    let render = Arc::new(render::Renderer::default());
    let services = Services { render, grains: GRAINS.clone(), ..Services::default() };
    let template = Template {
        source: input,
        name: "main.sls",
        saltenv: "base",
        sls: Some("main"),
        ..Template::default()
    };
    let cx = Ctx::new(CONFIG.clone(), Arc::new(services), Job::default());
    // Writing the error out finds its line, which is work on the source too.
    let _ = cx.render_data("jinja|yaml", &template).map_err(|error| error.to_string());
}
