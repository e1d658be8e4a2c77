//! The fuzzer's way into the records, past the encryption that would stop every mutation.

use super::records::Records;
use super::{Keys, noise};

const LARGEST: usize = 300;
const TAG: usize = 16;

/// Panics unless every message stays within the limit, and what was not sealed is never taken for
/// one. The first byte chooses the cuts. Records follow, each after its length in one byte, and
/// whatever is left over goes on the wire as it is.
#[doc(hidden)]
pub fn fuzz(input: &[u8]) {
    let Some((cut, mut rest)) = input.split_first() else { return };
    let (initiator, first) = noise::Initiator::start(b"", None).unwrap();
    let (theirs, second) = noise::respond(b"", None, &first).unwrap();
    let (mut ours, mut stream) = (initiator.finish(&second).unwrap(), Vec::new());
    while let Some((length, after)) = rest.split_first()
        && let Some((plain, after)) = after.split_at_checked(usize::from(*length))
    {
        seal(&mut ours, plain, &mut stream);
        rest = after;
    }
    let mut records = Records::new(theirs, LARGEST);
    for piece in stream.chunks(usize::from(*cut) + 1) {
        records.inlet().extend_from_slice(piece);
        while let Some(next) = records.next().transpose() {
            let Ok(message) = next else { return };
            assert!(message.body.len() <= LARGEST);
            let _ = (message.read_job(), message.read_welcome(), message.read_reply());
        }
    }
    records.inlet().extend_from_slice(rest.get(1..).unwrap_or_default());
    assert!(!matches!(records.next(), Ok(Some(_))));
}

fn seal(keys: &mut Keys, plain: &[u8], stream: &mut Vec<u8>) {
    let mut sealed = vec![0; plain.len() + TAG];
    keys.0.write_message(plain, &mut sealed).unwrap();
    stream.extend((sealed.len() as u16).to_be_bytes());
    stream.extend(sealed);
}
