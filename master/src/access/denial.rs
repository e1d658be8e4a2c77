//! Why a command was refused, in the form that Salt's clients read.

use std::fmt::Display;

use proto::message::PublishReply;
use value::{Value, map};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Denial {
    /// The name of Salt's exception.
    pub name: &'static str,
    /// It starts with Salt's sentence, which scripts match, and goes on to the cause.
    pub message: String,
}

impl Denial {
    pub fn unauthenticated(cause: impl Display) -> Self {
        let message = format!("Authentication error occurred. {cause}");
        Self { name: "AuthenticationError", message }
    }

    pub fn unauthorized(cause: impl Display) -> Self {
        let message = format!("Authorization error occurred. {cause}");
        Self { name: "AuthorizationError", message }
    }
}

impl From<api::Error> for Denial {
    fn from(error: api::Error) -> Self {
        Self { name: "PublishError", message: error.to_string() }
    }
}

impl From<Denial> for PublishReply {
    fn from(denial: Denial) -> Self {
        Self::Refused { name: denial.name.into(), message: denial.message }
    }
}

impl From<Denial> for Value {
    fn from(denial: Denial) -> Self {
        map! { "error" => map! { "name" => denial.name, "message" => denial.message } }.into()
    }
}
