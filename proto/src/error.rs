//! What can go wrong between peers.

use std::io;
use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Its messages never quote a key or a decrypted value.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the peer closed the connection")]
    Closed,
    #[error("the peer did not answer in time")]
    TimedOut,
    /// The connection is of no further use.
    #[error("bad ZeroMQ traffic: {0}")]
    Transport(String),
    /// Likewise.
    #[error("bad native traffic: {0}")]
    Native(String),
    /// The master has closed a native connection, in these words.
    #[error("{0}")]
    Dismissed(String),
    #[error("malformed message: {0}")]
    Malformed(String),
    /// The cue to sign in again.
    #[error("the message was not sealed with the current key")]
    WrongKey,
    #[error("{0} could not be verified")]
    Unverified(&'static str),
    #[error("{0}")]
    Key(String),
    #[error("{}: {reason}", path.display())]
    KeyFile { path: PathBuf, reason: String },
    #[error("{0}")]
    InvalidName(String),
}

impl Error {
    pub(crate) fn malformed(why: impl ToString) -> Self {
        Self::Malformed(why.to_string())
    }

    pub(crate) fn transport(why: impl ToString) -> Self {
        Self::Transport(why.to_string())
    }

    /// Gives a blocking socket's timeout the name that the async one has.
    pub(crate) fn from_socket(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => Self::TimedOut,
            _ => Self::Io(error),
        }
    }
}
