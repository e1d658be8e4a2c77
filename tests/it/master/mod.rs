//! A real master on loopback, and minions that are only its protocol, so that they can misbehave.

mod accepted;
mod census;
mod daemon;
mod key_command;
mod metrics;
mod strangers;

use std::net::TcpListener;
use std::os::unix::net::UnixDatagram;
use std::process::Child;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use proto::MinionId;
use proto::crypto::{Algorithms, Nonce, PrivateKey, PublicKey, SealKey};
use proto::event::{Event, Reader, Sockets};
use proto::message::{Answer, Request, Session, SignIn, SignInReply};
use proto::zmtp::{Client, Endpoint, Limits};
use value::{Map, Value};

use crate::host::{Host, Said};

const PATIENCE: Duration = Duration::from_secs(60);

/// Making a key is slow, so the tests share two.
static KEYS: LazyLock<[PrivateKey; 2]> =
    LazyLock::new(|| [(); 2].map(|()| PrivateKey::generate(2048).unwrap()));

struct Master {
    host: Host,
    process: Child,
    /// For jobs, and for requests.
    ports: [u16; 2],
}

struct Minion {
    key: &'static PrivateKey,
    master_key: PublicKey,
    session: Session,
    publish_key: SealKey,
    link: Client,
}

impl Master {
    fn start(settings: &str) -> Self {
        Self::start_on(Host::new(), settings)
    }

    /// Returns once it has told its service manager that it is ready.
    fn start_on(host: Host, settings: &str) -> Self {
        let free = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = free.map(|listener| listener.local_addr().unwrap().port());
        let ([publish, ret], root) = (ports, host.path(""));
        let root = root.display();
        host.write(
            "etc/master",
            &format!(
                "root_dir: {root}\ninterface: 127.0.0.1\npublish_port: {publish}\nret_port: {ret}\n\
                 file_roots: {{base: [{root}states]}}\npillar_roots: {{base: [{root}pillar]}}\n{settings}"
            ),
        );
        let manager = UnixDatagram::bind(host.path("notify")).unwrap();
        let mut command = host.command("salt-master", &["--log-level=quiet"]);
        let process = command.env("NOTIFY_SOCKET", host.path("notify")).spawn().unwrap();
        let (master, mut word) = (Self { host, process, ports }, [0; 7]);
        manager.set_read_timeout(Some(PATIENCE)).unwrap();
        manager.recv(&mut word).unwrap();
        assert_eq!(&word, b"READY=1");
        master
    }

    fn link(&self) -> Client {
        Client::new(Endpoint::new("127.0.0.1", self.ports[1]), Limits::default())
    }

    fn key(&self, arguments: &[&str]) -> Said {
        self.host.run("salt-key", arguments)
    }

    fn events(&self) -> Reader {
        Reader::connect(&Sockets::of_master(&self.host.path("var/run/salt/master"))).unwrap()
    }

    /// Publishes as the master's own user, and returns the job's id.
    fn publish(&self, words: &[&str]) -> String {
        let said = self.host.run("salt", &[&["--async"], words].concat());
        assert_eq!(said.code, Some(0), "{said:?}");
        said.out.split_whitespace().last().unwrap().into()
    }

    fn public_key(&self) -> PublicKey {
        let path = self.host.path("etc/salt/pki/master/master.pub");
        proto::keyfile::read_public(&path).unwrap().unwrap()
    }

    fn sign_in(&self, id: &str, key: &PrivateKey) -> Answer {
        let request = SignIn {
            id: id.into(),
            nonce: Nonce::random(),
            algorithms: Algorithms::default(),
            public_key: key.public().pem().into(),
            token: None,
            autosign_grains: Map::new(),
            offer: None,
        };
        let reply = self.link().request(&request.to_frame(), PATIENCE).unwrap();
        SignInReply::parse(&reply).unwrap().verify(&request, &self.public_key(), key, None).unwrap()
    }

    fn minion(&self, id: &str, key: &'static PrivateKey) -> Minion {
        let Answer::Granted(granted) = self.sign_in(id, key) else { panic!("{id} was refused") };
        let (session, publish_key) = (session(id, key, granted.session_key), granted.publish_key);
        Minion { key, master_key: self.public_key(), session, publish_key, link: self.link() }
    }

    /// `web1` and `db1`, on a master with `auto_accept`.
    fn two_minions(&self) -> (Minion, Minion) {
        (self.minion("web1", &KEYS[0]), self.minion("db1", &KEYS[1]))
    }
}

impl Drop for Master {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn session(id: &str, key: &PrivateKey, session_key: SealKey) -> Session {
    let (id, tok) = (MinionId::new(id).unwrap(), Session::proof(key).unwrap());
    Session { id, key: session_key, algorithms: Algorithms::default(), tok }
}

fn request(text: &str) -> Request {
    let load = value::yaml::load(text).unwrap();
    Request::parse(load.as_map().unwrap()).unwrap().unwrap()
}

fn yaml(text: &str) -> Value {
    value::yaml::load(text).unwrap()
}

/// The events before the first one with this tag.
fn events_until(events: &mut Reader, last: &str) -> Vec<Event> {
    let next = || events.next(Some(Instant::now() + PATIENCE)).unwrap().expect("an event in time");
    std::iter::repeat_with(next).take_while(|event| event.tag != last).collect()
}

impl Minion {
    /// `None` if the master does not know the session.
    fn try_ask(&mut self, text: &str) -> Option<Value> {
        let outgoing = self.session.seal(&request(text), None).unwrap();
        outgoing.open_reply(&self.link.request(&outgoing.frame, PATIENCE).unwrap()).ok()
    }

    fn ask(&mut self, text: &str) -> Value {
        self.try_ask(text).expect("a sealed reply")
    }

    fn pillar(&mut self, fields: &str) -> Option<Value> {
        let outgoing =
            self.session.seal(&request(&format!("{{cmd: _pillar, {fields}}}")), None).unwrap();
        let reply = self.link.request(&outgoing.frame, PATIENCE).unwrap();
        outgoing.open_pillar(&reply, self.key, &self.master_key).ok().map(Value::from)
    }

    fn fire(&mut self, tag: &str) {
        self.ask(&format!("{{cmd: _minion_event, tag: {tag}, data: {{}}}}"));
    }
}
