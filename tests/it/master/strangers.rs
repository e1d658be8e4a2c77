//! Whoever has no accepted key can ask for one, and nothing else.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use proto::message::{Refusal, bad_load, pack, unpack, wrap_clear};
use value::map;

use super::*;

fn refusal(answer: Answer) -> Option<Refusal> {
    match answer {
        Answer::Refused(refusal) => Some(refusal),
        Answer::Granted(_) => None,
    }
}

pub fn clear(master: &Master, load: &str) -> Value {
    let frame = wrap_clear(yaml(load).to().unwrap());
    unpack(&master.link().request(&frame, PATIENCE).unwrap()).unwrap()
}

#[test]
fn a_pending_minion_is_served_nothing() {
    let master = Master::start("");
    assert_eq!(refusal(master.sign_in("new", &KEYS[0])), Some(Refusal::Pending));
    let sealed =
        session("new", &KEYS[0], SealKey::generate()).seal(&request("cmd: _file_envs"), None);
    assert_eq!(master.link().request(&sealed.unwrap().frame, PATIENCE).unwrap(), bad_load());
    for command in ["_file_envs", "_pillar", "_prep_auth_info", "_send_pub"] {
        assert_eq!(clear(&master, &format!("{{cmd: {command}, id: new}}")), yaml("{}"));
    }
    let commands = [
        "publish, tgt: '*', fun: test.ping",
        "runner, fun: jobs.active",
        "wheel, fun: key.accept, match: new",
    ];
    for command in commands {
        for proof in ["user: root", "key: ''", "key: guess", "token: guess", "eauth: auto"] {
            let reply = clear(&master, &format!("{{cmd: {command}, {proof}}}"));
            assert_eq!(*reply.get("error").unwrap().get("name").unwrap(), "AuthenticationError");
        }
    }
    master.key(&["-l", "un"]).succeeded_with("Unaccepted Keys:\nnew\n");
}

#[test]
fn what_strangers_can_put_in_the_key_folders_is_bounded() {
    let master = Master::start("max_unaccepted_keys: 2");
    for id in ["../minions/x", ".hidden", "", "a\u{1b}[2J"] {
        assert_eq!(refusal(master.sign_in(id, &KEYS[0])), Some(Refusal::Rejected));
    }
    for id in ["a", "b", "c"] {
        assert_eq!(refusal(master.sign_in(id, &KEYS[0])), Some(Refusal::Pending));
    }
    assert_eq!(refusal(master.sign_in("a", &KEYS[1])), Some(Refusal::Rejected));
    let listing = "Accepted Keys:\nDenied Keys:\na\nUnaccepted Keys:\na\nb\nRejected Keys:\n";
    master.key(&[]).succeeded_with(listing);
}

#[test]
fn signing_in_with_anothers_public_key_leaves_its_session_alone() {
    let master = Master::start("auto_accept: true");
    let mut web1 = master.minion("web1", &KEYS[0]);
    master.sign_in("web1", &KEYS[0]);
    assert_eq!(web1.ask("cmd: _file_envs"), yaml("[base]"));
}

#[test]
fn a_bad_frame_costs_one_connection() {
    let master = Master::start("auto_accept: true");
    let mut web1 = master.minion("web1", &KEYS[0]);
    let mut greeting = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\x01NULL".to_vec();
    greeting.resize(64, 0);
    let oversized = [&greeting[..], b"\x02\0\0\x40\0\0\0\0\0"].concat();
    let broken_command = [&greeting[..], b"\x04\x02\xffx"].concat();
    for port in master.ports {
        for bytes in [&oversized[..], &broken_command, &[b'G'; 100]] {
            let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
            stream.set_read_timeout(Some(PATIENCE)).unwrap();
            stream.write_all(bytes).unwrap();
            let end = stream.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
            assert!(matches!(end, Ok(_) | Err(ErrorKind::ConnectionReset)), "{end:?}");
        }
    }
    let older = map! { "enc" => "clear", "version" => 2, "load" => map! { "cmd" => "ping" } };
    let swollen = wrap_clear(map! { "cmd" => "ping", "pad" => vec![(); 1 << 20] });
    for body in [vec![0xc1], vec![0x91; 100_000], pack(&older.into()), swollen] {
        assert_eq!(master.link().request(&body, PATIENCE).unwrap(), bad_load());
    }
    assert_eq!(web1.ask("cmd: _file_envs"), yaml("[base]"));
}
