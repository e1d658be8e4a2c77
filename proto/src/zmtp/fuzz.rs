//! The fuzzer's way into the state machine.

use super::machine::{Incoming, Machine, Role};
use super::{Budget, Limits, frame};

const LARGEST: usize = 300;

/// Panics unless a stream means the same however it is cut up, and stays within the limit. The
/// first byte chooses the socket and how much of the handshake is given, and the second the cuts.
#[doc(hidden)]
pub fn fuzz(input: &[u8]) {
    let [choice, cut, rest @ ..] = input else { return };
    let pairs =
        [(Role::Router, "REQ"), (Role::Pub, "SUB"), (Role::Sub, "PUB"), (Role::Req, "ROUTER")];
    let (role, peer) = pairs[usize::from(choice & 3)];
    let mut stream = Vec::new();
    if choice & 4 == 0 {
        stream.extend(frame::greeting());
    }
    if choice & 12 == 0 {
        frame::write_command(&mut stream, "READY", &frame::property("Socket-Type", peer));
    }
    stream.extend(rest);
    let pieces = stream.chunks(usize::from(*cut) + 1);
    assert_eq!(hear(role, pieces), hear(role, [&stream[..]].into_iter()));
}

/// What came in, and whether the connection is still good.
fn hear<'a>(role: Role, pieces: impl Iterator<Item = &'a [u8]>) -> (Vec<Incoming>, bool) {
    let limits = Limits { message: LARGEST, strangers: Some(Budget::new(0)), ..Limits::default() };
    let (mut machine, mut heard) = (Machine::new(role, &limits), Vec::new());
    for piece in pieces {
        machine.inlet().extend_from_slice(piece);
        while let Some(next) = machine.next().transpose() {
            let Ok(incoming) = next else { return (heard, false) };
            if let Incoming::Message(frames) = &incoming {
                assert!(frames.iter().map(Vec::len).sum::<usize>() <= LARGEST);
            }
            heard.push(incoming);
        }
    }
    (heard, true)
}
