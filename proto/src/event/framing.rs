//! Events as bytes: the msgpack map `{head: {}, body: tag + "\n\n" + packed data}`.

use std::mem;

use value::msgpack::{self, Strings};

use super::Event;
use crate::message::pack;
use crate::{Error, Result};

const TAG_END: &[u8] = b"\n\n";
/// A map of two entries, the empty `head`, and the key of the `body`. Every release writes this.
const PREAMBLE: &[u8] = b"\x82\xA4head\x80\xA4body";
const MAX_EVENT: usize = 256 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// Led by a four-byte length: into the `pull` socket, and out of Salt 3006's `pub` socket.
    Prefixed,
    /// Back to back: out of Salt 3008's `pub` socket.
    Bare,
}

impl Event {
    pub fn encode(&self, framing: Framing) -> Vec<u8> {
        let data = pack(&(&self.data).into());
        let body_length = self.tag.len() + TAG_END.len() + data.len();
        let mut head = PREAMBLE.to_vec();
        head.push(0xC6);
        head.extend((body_length as u32).to_be_bytes());
        let length = ((head.len() + body_length) as u32).to_be_bytes();
        let prefix = if framing == Framing::Prefixed { &length[..] } else { &[] };
        [prefix, &head, self.tag.as_bytes(), TAG_END, &data].concat()
    }
}

/// Reads events from a stream in either framing.
#[derive(Default)]
pub struct Decoder {
    input: Vec<u8>,
    consumed: usize,
}

impl Decoder {
    /// The buffer to append received bytes to.
    pub fn inlet(&mut self) -> &mut Vec<u8> {
        self.input.drain(..mem::take(&mut self.consumed));
        if self.input.is_empty() {
            self.input.shrink_to(16 << 10);
        }
        self.input.reserve(4096);
        &mut self.input
    }

    /// The next whole event. An error means that the stream is of no further use.
    pub fn next_event(&mut self) -> Result<Option<Event>> {
        self.next_matching(&|_| true)
    }

    /// Like [`next_event`](Self::next_event), but skips unwanted tags without reading their data.
    pub fn next_matching(&mut self, wanted: &dyn Fn(&str) -> bool) -> Result<Option<Event>> {
        while let Some(body) = find_body(&self.input[self.consumed..])? {
            let (start, end) = (self.consumed + body.start, self.consumed + body.end);
            self.consumed = end;
            let body = &self.input[start..end];
            let tag_length = body.windows(TAG_END.len()).position(|pair| pair == TAG_END);
            let (tag, data) = body.split_at(tag_length.unwrap_or_default());
            let tag = String::from_utf8_lossy(tag);
            if !wanted(&tag) {
                continue;
            }
            // The frame was sound, so one unreadable event need not end the stream.
            match data.strip_prefix(TAG_END).map(|data| msgpack::decode(data, Strings::Strict)) {
                Some(Ok(value::Value::Map(data))) => {
                    return Ok(Some(Event { tag: tag.into(), data }));
                }
                _ => tracing::warn!("Skipped the event {tag:?}, whose data is not a dictionary"),
            }
        }
        Ok(None)
    }
}

/// Where the first message's body is, once all of it has come.
fn find_body(input: &[u8]) -> Result<Option<std::ops::Range<usize>>> {
    // No length prefix can start with the map's marker, as it would be over the limit.
    let preamble = if input.first() == PREAMBLE.first() { 0 } else { 4 };
    let marker = preamble + PREAMBLE.len();
    let Some(&marker_byte) = input.get(marker) else { return Ok(None) };
    let width = match marker_byte {
        _ if input[preamble..marker] != *PREAMBLE => return Err(Error::malformed("not an event")),
        0xA0..=0xBF => 0,
        0xC4 | 0xD9 => 1,
        0xC5 | 0xDA => 2,
        0xC6 | 0xDB => 4,
        _ => return Err(Error::malformed("an event's body is not a string")),
    };
    let start = marker + 1 + width;
    let Some(digits) = input.get(marker + 1..start) else { return Ok(None) };
    let length = match width {
        0 => usize::from(marker_byte & 0x1F),
        _ => digits.iter().fold(0, |length, digit| length << 8 | usize::from(*digit)),
    };
    if length > MAX_EVENT {
        return Err(Error::malformed(format!("an event of {length} bytes is over the limit")));
    }
    Ok((input.len() >= start + length).then_some(start..start + length))
}
