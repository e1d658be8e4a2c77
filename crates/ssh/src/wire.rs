//! What the agent and `salt-ssh` say to each other: msgpack values, each after its length.
//!
//! Both ends are one and the same binary, so there are no versions. After its order, the agent asks
//! and `salt-ssh` answers, until the agent sends its result.

use std::io::{Read, Write};

use api::{Context, Listing, Result, bail};
use value::msgpack::{self, Strings};
use value::{Map, Value, list, map};

/// A host is not trusted with more of the master's memory than this.
const LARGEST_MESSAGE: u32 = 256 << 20;
const MOST_VALUES: usize = 10_000_000;

pub const ENVS: &str = "envs";
pub const LIST: &str = "list";
/// Answered with the file's mode or with nothing, then its pieces, then nothing.
pub const FETCH: &str = "fetch";
pub const PILLAR: &str = "pillar";
pub const RESULT: &str = "result";

pub fn send(to: &mut impl Write, message: impl Into<Value>) -> Result<()> {
    let bytes = msgpack::encode(&message.into());
    let size = u32::try_from(bytes.len()).ok().filter(|size| *size <= LARGEST_MESSAGE);
    let size = size.context(|| too_large(bytes.len()))?;
    Ok(to.write_all(&[&size.to_be_bytes()[..], &bytes].concat())?)
}

pub fn receive(from: &mut impl Read) -> Result<Value> {
    let mut header = [0; 4];
    from.read_exact(&mut header).ok().context(|| "The connection has ended")?;
    let (size, mut bytes) = (u32::from_be_bytes(header), Vec::new());
    if size > LARGEST_MESSAGE {
        bail!("{}", too_large(size as usize));
    }
    from.take(size.into()).read_to_end(&mut bytes)?;
    Ok(msgpack::decode_at_most(&bytes, Strings::Strict, MOST_VALUES)?)
}

fn too_large(size: usize) -> String {
    format!("A message of {size} bytes is over the limit of {LARGEST_MESSAGE}")
}

pub fn send_answer(to: &mut impl Write, answer: Result<Value>) -> Result<()> {
    match answer {
        Ok(value) => send(to, map! { "value" => value }),
        Err(error) => send(to, map! { "error" => error.to_string() }),
    }
}

pub fn receive_answer(from: &mut impl Read) -> Result<Value> {
    let mut answer = receive(from)?.to::<Map>()?;
    if let Some(error) = answer.get("error") {
        bail!("{error}");
    }
    Ok(answer.remove("value").unwrap_or_default())
}

pub fn pack_listing(listing: Listing) -> Value {
    let Listing { files, dirs, empty_dirs, symlinks } = listing;
    list![files, dirs, empty_dirs, symlinks.into_iter().collect::<Map>()]
}

pub fn unpack_listing(packed: &Value) -> Result<Listing> {
    let Some([files, dirs, empty_dirs, Value::Map(links)]) = packed.as_list() else {
        bail!("The list of files is garbled");
    };
    let symlinks = links.iter().map(|(link, to)| (link.to_string(), to.to_string())).collect();
    Ok(Listing { files: files.to()?, dirs: dirs.to()?, empty_dirs: empty_dirs.to()?, symlinks })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binary_data_stays_binary_and_errors_stay_errors() {
        let mut stream = Vec::new();
        send_answer(&mut stream, Ok(Value::bytes(&b"plain"[..]))).unwrap();
        send_answer(&mut stream, Err(api::Error::new("no such thing"))).unwrap();
        let stream = &mut &stream[..];
        assert!(matches!(receive_answer(stream), Ok(Value::Bytes(bytes)) if *bytes == *b"plain"));
        assert_eq!(receive_answer(stream).unwrap_err().to_string(), "no such thing");
    }

    #[test]
    fn a_garbled_stream_is_an_error() {
        for stream in [&b"\xff\xff\xff\xff"[..], b"\0\0", b"\0\0\0\x09\x92\x01", b"\0\0\0\x01\xc1"]
        {
            assert!(receive(&mut { stream }).is_err());
        }
    }
}
