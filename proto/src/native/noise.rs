//! The Noise handshakes. Each has two messages with no payload.

use snow::resolvers::{DefaultResolver, FallbackResolver, RingResolver};
use snow::{Builder, HandshakeState, TransportState};

use crate::{Error, Result};

const PLAIN: &str = "Noise_NN_25519_AESGCM_SHA256";
const WITH_SECRET: &str = "Noise_NNpsk0_25519_AESGCM_SHA256";
/// An X25519 key and a tag.
const LONGEST_MESSAGE: usize = 48;

pub type Secret = [u8; 32];

/// One connection's pair of AES-256-GCM keys, with their counters.
pub struct Keys(pub(super) Box<TransportState>);

/// The side that has sent the first message.
pub struct Initiator(Box<HandshakeState>);

impl Initiator {
    /// Returns the first message too.
    pub fn start(prologue: &[u8], secret: Option<&Secret>) -> Result<(Self, Vec<u8>)> {
        let mut state = builder(prologue, secret).and_then(Builder::build_initiator)?;
        let first = write(&mut state)?;
        Ok((Self(state.into()), first))
    }

    pub fn finish(mut self, second: &[u8]) -> Result<Keys> {
        self.0.read_message(second, &mut [])?;
        Ok(Keys(self.0.into_transport_mode()?.into()))
    }
}

/// Returns the second message too.
pub fn respond(prologue: &[u8], secret: Option<&Secret>, first: &[u8]) -> Result<(Keys, Vec<u8>)> {
    let mut state = builder(prologue, secret).and_then(Builder::build_responder)?;
    state.read_message(first, &mut [])?;
    let second = write(&mut state)?;
    Ok((Keys(state.into_transport_mode()?.into()), second))
}

fn builder<'a>(prologue: &'a [u8], secret: Option<&'a Secret>) -> Result<Builder<'a>, snow::Error> {
    let pattern = if secret.is_some() { WITH_SECRET } else { PLAIN };
    // `ring` has all but an X25519 that snow can drive.
    let resolver = FallbackResolver::new(Box::new(RingResolver), Box::new(DefaultResolver));
    let builder =
        Builder::with_resolver(pattern.parse()?, Box::new(resolver)).prologue(prologue)?;
    secret.into_iter().try_fold(builder, |builder, secret| builder.psk(0, secret))
}

fn write(state: &mut HandshakeState) -> Result<Vec<u8>> {
    let mut message = vec![0; LONGEST_MESSAGE];
    let length = state.write_message(&[], &mut message)?;
    message.truncate(length);
    Ok(message)
}

impl From<snow::Error> for Error {
    fn from(error: snow::Error) -> Self {
        Self::Native(error.to_string())
    }
}
