//! One connection's protocol state: bytes in, messages and bytes out.

use std::mem;
use std::sync::Arc;

use super::frame::{self, Header};
use super::limits::{Budget, Limits, Loan};
use crate::{Error, Result};

const MAX_FRAMES: usize = 8;
const MAX_COMMAND: usize = 4096;
const MAX_PING_CONTEXT: usize = 16;
/// The least room to offer a read. Idle connections hold no buffer at all.
const READ_SIZE: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Req,
    Router,
    Pub,
    Sub,
}

impl Role {
    fn name_and_peers(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Req => ("REQ", &["ROUTER", "REP"]),
            Self::Router => ("ROUTER", &["REQ", "DEALER"]),
            Self::Pub => ("PUB", &["SUB", "XSUB"]),
            Self::Sub => ("SUB", &["PUB", "XPUB"]),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Incoming {
    /// The handshake is over.
    Ready,
    Message(Vec<Vec<u8>>),
    Subscribe(Vec<u8>),
    Cancel(Vec<u8>),
    Pong,
}

#[derive(PartialEq, Eq)]
enum Stage {
    Greeting,
    Handshake,
    Open,
}

pub struct Machine {
    role: Role,
    stage: Stage,
    peer_has_heartbeats: bool,
    max_message: usize,
    loan: Option<Loan>,
    /// The size of the last message, which takes memory until the next is asked for.
    handed: usize,
    input: Vec<u8>,
    consumed: usize,
    /// The frames so far of a message that has more.
    frames: Vec<Vec<u8>>,
    /// What the shell is to write next.
    pub output: Vec<u8>,
}

impl Machine {
    pub fn new(role: Role, limits: &Limits) -> Self {
        Self {
            role,
            stage: Stage::Greeting,
            peer_has_heartbeats: false,
            max_message: limits.message,
            loan: limits.strangers.clone().map(Loan::new),
            handed: 0,
            input: Vec::new(),
            consumed: 0,
            frames: Vec::new(),
            output: frame::greeting().to_vec(),
        }
    }

    /// Stops counting this peer among the strangers.
    pub fn trust(&mut self) {
        self.loan = None;
    }

    /// Has what this peer makes us buffer draw on another budget.
    pub fn charge_to(&mut self, budget: Arc<Budget>) -> Result<()> {
        let held = self.buffered() + self.handed;
        self.loan.insert(Loan::new(budget)).cover(held)
    }

    pub fn is_in_mid_message(&self) -> bool {
        self.buffered() > 0 || !self.frames.is_empty()
    }

    /// Before another protocol takes the socket over.
    pub fn check_idle(&self) -> Result<()> {
        match self.is_in_mid_message() {
            true => Err(Error::transport("the peer spoke out of turn")),
            false => Ok(()),
        }
    }

    pub fn buffered(&self) -> usize {
        self.input.len() - self.consumed + self.frames.iter().map(Vec::len).sum::<usize>()
    }

    /// The buffer to append received bytes to, with room for some.
    pub fn inlet(&mut self) -> &mut Vec<u8> {
        self.input.drain(..mem::take(&mut self.consumed));
        self.input.reserve(READ_SIZE);
        &mut self.input
    }

    /// Frees the input buffer if nothing is waiting in it.
    pub fn shed_buffer(&mut self) {
        if self.consumed == self.input.len() {
            (self.input, self.consumed) = (Vec::new(), 0);
        }
    }

    pub fn send(&mut self, frames: &[&[u8]]) {
        frame::write_message(&mut self.output, frames);
    }

    pub fn subscribe(&mut self, prefix: &[u8]) {
        match self.peer_has_heartbeats {
            true => frame::write_command(&mut self.output, "SUBSCRIBE", prefix),
            false => self.send(&[&[&[1], prefix].concat()]),
        }
    }

    /// Returns whether a [`Incoming::Pong`] can be expected.
    pub fn ping(&mut self) -> bool {
        if self.peer_has_heartbeats {
            frame::write_command(&mut self.output, "PING", &[0, 0]);
        }
        self.peer_has_heartbeats
    }

    /// The next whole thing in the bytes received so far.
    pub fn next(&mut self) -> Result<Option<Incoming>> {
        let incoming = self.parse()?;
        self.shed_buffer();
        self.handed = match &incoming {
            Some(Incoming::Message(frames)) => frames.iter().map(Vec::len).sum(),
            _ => 0,
        };
        let held = self.buffered() + self.handed;
        self.loan.iter_mut().try_for_each(|loan| loan.cover(held))?;
        Ok(incoming)
    }

    fn parse(&mut self) -> Result<Option<Incoming>> {
        if self.stage == Stage::Greeting && !self.take_greeting()? {
            return Ok(None);
        }
        while let Some((header, body)) = self.take_frame()? {
            let incoming = match header.is_command {
                true => self.on_command(&body)?,
                false => self.on_data(body, header.has_more),
            };
            if incoming.is_some() {
                return Ok(incoming);
            }
        }
        Ok(None)
    }

    fn take_greeting(&mut self) -> Result<bool> {
        let Some(has_heartbeats) = frame::read_greeting(&self.input)? else { return Ok(false) };
        self.peer_has_heartbeats = has_heartbeats;
        (self.consumed, self.stage) = (frame::GREETING_LENGTH, Stage::Handshake);
        let mut properties = frame::property("Socket-Type", self.role.name_and_peers().0);
        if matches!(self.role, Role::Req | Role::Router) {
            properties.extend(frame::property("Identity", ""));
        }
        frame::write_command(&mut self.output, "READY", &properties);
        Ok(true)
    }

    fn take_frame(&mut self) -> Result<Option<(Header, Vec<u8>)>> {
        let unread = &self.input[self.consumed..];
        let Some(header) = Header::read(unread)? else { return Ok(None) };
        let length = self.admit(&header)?;
        let Some(body) = unread[header.size..].get(..length) else { return Ok(None) };
        let body = body.to_vec();
        self.consumed += header.size + length;
        Ok(Some((header, body)))
    }

    /// Judges a frame by its header, before any of its body is awaited.
    fn admit(&self, header: &Header) -> Result<usize> {
        let (limit, used) = match header.is_command {
            true => (MAX_COMMAND, 0),
            false if self.stage != Stage::Open => {
                return Err(Error::transport("data came before the handshake"));
            }
            false if self.frames.len() >= MAX_FRAMES => {
                return Err(Error::transport(format!("a message has over {MAX_FRAMES} frames")));
            }
            false => (self.max_message, self.frames.iter().map(Vec::len).sum()),
        };
        let length = usize::try_from(header.body).ok().filter(|length| *length <= limit - used);
        length.ok_or_else(|| {
            Error::transport(format!(
                "a frame of {} bytes is over the limit of {limit}",
                header.body
            ))
        })
    }

    fn on_command(&mut self, body: &[u8]) -> Result<Option<Incoming>> {
        let (name, data) = frame::split_name(body)?;
        Ok(match (name, self.stage == Stage::Open) {
            (b"READY", false) => Some(self.on_ready(data)?),
            (b"ERROR", _) => return Err(Error::transport("the peer refused the connection")),
            (_, false) => return Err(Error::transport("a command came before READY")),
            (b"PING", true) => {
                let context = data.get(2..).unwrap_or_default();
                let context = &context[..context.len().min(MAX_PING_CONTEXT)];
                frame::write_command(&mut self.output, "PONG", context);
                None
            }
            (b"PONG", true) => Some(Incoming::Pong),
            (b"SUBSCRIBE", true) => Some(Incoming::Subscribe(data.into())),
            (b"CANCEL", true) => Some(Incoming::Cancel(data.into())),
            _ => None,
        })
    }

    fn on_ready(&mut self, properties: &[u8]) -> Result<Incoming> {
        let theirs = frame::find_property(properties, "Socket-Type")?;
        let (ours, peers) = self.role.name_and_peers();
        if !peers.iter().any(|peer| peer.as_bytes() == theirs) {
            return Err(Error::transport(format!(
                "the peer's socket does not pair with a {ours} socket; is the port right?"
            )));
        }
        self.stage = Stage::Open;
        Ok(Incoming::Ready)
    }

    fn on_data(&mut self, body: Vec<u8>, has_more: bool) -> Option<Incoming> {
        self.frames.push(body);
        if has_more {
            return None;
        }
        let frames = mem::take(&mut self.frames);
        // ZMTP 3.0 subscribes with messages.
        Some(match (self.role, frames[0].split_first()) {
            (Role::Pub, Some((1, prefix))) => Incoming::Subscribe(prefix.into()),
            (Role::Pub, Some((0, prefix))) => Incoming::Cancel(prefix.into()),
            _ => Incoming::Message(frames),
        })
    }
}
