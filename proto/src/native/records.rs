//! Messages to encrypted records and back. It does no I/O.
//!
//! A record is a 2-byte length, then the AES-256-GCM of a header and a piece of one message. Its
//! nonce is its count, so one that is changed, dropped, repeated or moved ends the connection.

use std::collections::VecDeque;
use std::mem;

use super::{Keys, Kind, Message};
use crate::{Error, Result};

/// Messages up to this size keep their order. A larger one goes in a lane of its own, which the
/// others overtake.
pub const LARGEST_ORDERED: usize = 1 << 20;

const PIECE: usize = 32 << 10;
/// Flags, kind and id.
const HEADER: usize = 6;
const TAG: usize = 16;
const MORE: u8 = 1;
const BULK: u8 = 2;
/// The least room to offer a read. Idle connections hold no buffer at all.
const READ_SIZE: usize = 4096;
/// About what a queued message costs beside its body.
const QUEUE_ENTRY: usize = 64;

pub struct Records {
    keys: Keys,
    largest: usize,
    input: Vec<u8>,
    consumed: usize,
    /// For each lane, the message so far.
    partial: [Vec<u8>; 2],
    lanes: [Lane; 2],
    unsent: Unsent,
    output: Vec<u8>,
    written: usize,
}

#[derive(Default)]
struct Lane {
    queue: VecDeque<Message>,
    /// How much of the first message has been encrypted.
    taken: usize,
}

/// Bytes that wait to be encrypted.
#[derive(Debug, Clone, Copy, Default)]
pub struct Unsent {
    pub all: usize,
    /// Those that the peer has asked for.
    pub answers: usize,
}

impl Records {
    /// `largest` is the limit on one message.
    pub fn new(keys: Keys, largest: usize) -> Self {
        let (input, partial, lanes, unsent, output) = Default::default();
        Self { keys, largest, input, consumed: 0, partial, lanes, unsent, output, written: 0 }
    }

    /// Queues a message. One over the limit is refused, and the connection stays good.
    pub fn send(&mut self, message: Message) -> Result<()> {
        message.check_size(self.largest)?;
        let size = message.body.len();
        self.unsent.count(&message, usize::saturating_add);
        self.lanes[usize::from(size > LARGEST_ORDERED)].queue.push_back(message);
        Ok(())
    }

    pub fn unsent(&self) -> Unsent {
        self.unsent
    }

    /// What the shell is to write next. It is empty once everything has been written.
    pub fn outlet(&mut self) -> Result<&[u8]> {
        if self.written == self.output.len() {
            (self.output, self.written) = (Vec::new(), 0);
            // A little of each lane at a time, so that neither waits for long behind the other.
            while self.output.len() < PIECE && self.seal_piece(0)? {}
            self.seal_piece(1)?;
        }
        Ok(&self.output[self.written..])
    }

    pub fn wrote(&mut self, count: usize) {
        self.written += count;
    }

    /// Returns false if the lane is empty.
    fn seal_piece(&mut self, index: usize) -> Result<bool> {
        let lane = &mut self.lanes[index];
        let Some(message) = lane.queue.front() else { return Ok(false) };
        let rest = &message.body[lane.taken..];
        let (piece, has_more) = (&rest[..rest.len().min(PIECE)], rest.len() > PIECE);
        let flags = if has_more { MORE } else { 0 } | if index == 1 { BULK } else { 0 };
        let plain = [&[flags, message.kind as u8][..], &message.id.to_be_bytes(), piece].concat();
        let mut sealed = vec![0; plain.len() + TAG];
        self.keys.0.write_message(&plain, &mut sealed)?;
        self.output.extend_from_slice(&(sealed.len() as u16).to_be_bytes());
        self.output.extend_from_slice(&sealed);
        lane.taken += piece.len();
        if !has_more {
            self.unsent.count(message, usize::saturating_sub);
            lane.pop();
        }
        Ok(true)
    }

    /// The buffer to append received bytes to, with room for some.
    pub fn inlet(&mut self) -> &mut Vec<u8> {
        let room = if self.is_in_mid_message() { 2 * PIECE } else { READ_SIZE };
        self.input.drain(..mem::take(&mut self.consumed));
        self.input.reserve(room);
        &mut self.input
    }

    /// Frees the input buffer if nothing is waiting in it.
    pub fn shed_buffer(&mut self) {
        if self.consumed == self.input.len() {
            (self.input, self.consumed) = (Vec::new(), 0);
        }
    }

    /// The bytes that we hold at the peer's wish: its unfinished messages, and answers to it.
    pub fn held(&self) -> usize {
        self.partial.iter().map(Vec::len).sum::<usize>() + self.unsent.answers
    }

    pub fn is_in_mid_message(&self) -> bool {
        self.consumed < self.input.len() || self.partial.iter().any(|it| !it.is_empty())
    }

    /// The next whole message in the bytes received so far.
    pub fn next(&mut self) -> Result<Option<Message>> {
        let mut message = None;
        while message.is_none()
            && let Some(plain) = self.open_record()?
        {
            message = self.add_piece(&plain)?;
        }
        self.shed_buffer();
        Ok(message)
    }

    fn open_record(&mut self) -> Result<Option<Vec<u8>>> {
        let Some((length, rest)) = self.input[self.consumed..].split_first_chunk::<2>() else {
            return Ok(None);
        };
        let Some(sealed) = rest.get(..usize::from(u16::from_be_bytes(*length))) else {
            return Ok(None);
        };
        let mut plain = vec![0; sealed.len()];
        let opened = self.keys.0.read_message(sealed, &mut plain);
        plain.truncate(opened.map_err(|_| Error::Unverified("a record"))?);
        self.consumed += length.len() + sealed.len();
        Ok(Some(plain))
    }

    fn add_piece(&mut self, plain: &[u8]) -> Result<Option<Message>> {
        let Some((&[flags, kind, id @ ..], piece)) = plain.split_first_chunk::<HEADER>() else {
            return Err(Error::Native("a record is too short".into()));
        };
        let is_bulk = flags & BULK != 0;
        let limit = if is_bulk { self.largest } else { LARGEST_ORDERED.min(self.largest) };
        let body = &mut self.partial[usize::from(is_bulk)];
        if body.len() + piece.len() > limit {
            return Err(Error::Native(format!("a message is over the limit of {limit} bytes")));
        }
        body.extend_from_slice(piece);
        if flags & MORE != 0 {
            return Ok(None);
        }
        let body = mem::take(body);
        Ok(Kind::numbered(kind).map(|kind| Message::new(kind, u32::from_be_bytes(id), body)))
    }
}

impl Lane {
    fn pop(&mut self) {
        self.taken = 0;
        self.queue.pop_front();
        if self.queue.is_empty() {
            self.queue = VecDeque::new();
        }
    }
}

impl Unsent {
    fn count(&mut self, message: &Message, change: fn(usize, usize) -> usize) {
        let size = message.body.len() + QUEUE_ENTRY;
        self.all = change(self.all, size);
        if matches!(message.kind, Kind::Reply | Kind::Unreadable | Kind::Pong) {
            self.answers = change(self.answers, size);
        }
    }
}
