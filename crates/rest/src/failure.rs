//! Why a request gets no answer but an error.

use std::fmt::{self, Display, Formatter};

use hyper::StatusCode;
use hyper::header::HeaderName;
use value::map;

use crate::formats::Format;
use crate::message::{Amend, Response};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Failure {
    pub status: StatusCode,
    message: String,
    header: Option<(HeaderName, String)>,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), header: None }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// Salt's status both for a stranger and for a user who lacks a rule.
    pub fn unauthorized(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    /// The master's and the client's errors start with Salt's sentences, which tell them apart.
    pub fn of_master(error: impl Display) -> Self {
        let message = error.to_string();
        match message.split('.').next() {
            Some("Authentication error occurred" | "Authorization error occurred") => {
                Self::unauthorized(message)
            }
            Some("The master is not responding") => Self::unavailable(message),
            _ => Self::internal(message),
        }
    }

    pub fn with_header(self, name: HeaderName, value: impl Display) -> Self {
        Self { header: Some((name, value.to_string())), ..self }
    }

    pub fn into_response(self, format: Format) -> Response {
        let body = map! { "status" => self.status.as_u16(), "return" => self.message };
        let response = format.respond(body).with_status(self.status);
        self.header.into_iter().fold(response, |it, (name, value)| it.with_header(name, &value))
    }
}

/// For the log. The message may quote a stranger, so it is cut short and kept to one line.
impl Display for Failure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:.500}", self.status.as_u16(), self.message.replace(char::is_control, " "))
    }
}
