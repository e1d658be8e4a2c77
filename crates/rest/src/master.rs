//! What the API asks of the master on this host.

use std::sync::Arc;
use std::time::Duration;

use client::{Client, Credentials};
use config::Config;
use hyper::StatusCode;
use proto::event::{Event, Reader, Sockets, Writer};
use proto::message::ClearRequest;
use proto::zmtp::{self, Limits};
use value::{Map, Value};

use crate::failure::{Failure, Result};

pub struct Master {
    pub config: Arc<Config>,
}

impl Master {
    /// The only way to a client here: one without credentials would use the master's own key.
    pub fn client(&self, token: &str) -> Client {
        let client = Client::new(self.config.clone(), client::login::account());
        client.with_credentials(Credentials::Token(token.into()))
    }

    pub fn ask(&self, request: &ClearRequest) -> Result<Value> {
        self.ask_within(request, self.config.client.publish_timeout)
    }

    pub fn ask_within(&self, request: &ClearRequest, patience: Duration) -> Result<Value> {
        let mut link = zmtp::Client::new(client::master_endpoint(&self.config), Limits::default());
        link.connect().map_err(absent)?;
        let reply = request.send(&mut link, patience).map_err(|error| {
            let message = format!("The master has not answered, and may yet act: {error}");
            Failure::new(StatusCode::GATEWAY_TIMEOUT, message)
        })?;
        match reply.get("error") {
            Some(error) => Err(Failure::of_master(error.get("message").unwrap_or(error))),
            None => Ok(reply),
        }
    }

    /// Fails unless the token is good and its user has some rule.
    pub fn check_token(&self, token: &str) -> Result<()> {
        match self.ask(&ClearRequest::CheckToken { token: token.into() })?.get("name") {
            Some(_) => Ok(()),
            None => {
                Err(Failure::unavailable("This API needs a Sylvite master of its own release."))
            }
        }
    }

    pub fn revoke(&self, token: &str) -> Result<()> {
        self.ask(&ClearRequest::RevokeToken { token: token.into() }).map(drop)
    }

    pub fn listen(&self) -> Result<Reader> {
        Reader::connect(&self.sockets()).map_err(absent)
    }

    pub fn fire(&self, tag: String, data: Map) -> Result<()> {
        let event = Event::stamped(tag, data);
        Writer::connect(&self.sockets()).and_then(|mut writer| writer.fire(&event)).map_err(absent)
    }

    fn sockets(&self) -> Sockets {
        Sockets::of_master(&self.config.common.sock_dir)
    }
}

fn absent(error: proto::Error) -> Failure {
    Failure::unavailable(format!("Salt Master is not available. {error}"))
}
