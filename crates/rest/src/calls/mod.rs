//! The calls in a request's body. All are read before the first is run, so a mistake runs nothing.

mod fields;
mod local;
mod on_master;

use std::net::IpAddr;

use config::Config;
use value::{Map, Value};

use self::fields::Fields;
use self::local::Local;
use self::on_master::OnMaster;
use crate::failure::{Failure, Result};
use crate::{Service, logins};

pub const CLIENTS: &[&str] = &[
    "local",
    "local_async",
    "local_batch",
    "local_subset",
    "runner",
    "runner_async",
    "wheel",
    "wheel_async",
];

const CREDENTIALS: [&str; 5] = ["token", "eauth", "username", "password", "token_expire"];

enum Call {
    Local(Box<Local>),
    OnMaster(OnMaster),
}

impl Call {
    /// Also gives the credentials that were among its fields.
    fn parse(service: &Service, mut chunk: Map) -> Result<(Self, Map)> {
        let client = Value::from(chunk.remove("client")).to_string();
        let config = &service.master.config;
        check_client(config, &client)?;
        let credentials = CREDENTIALS.iter().filter_map(|name| Some((*name, chunk.remove(*name)?)));
        let credentials: Map = credentials.filter(|(_, value)| !value.is_null()).collect();
        let call = match client.starts_with("local") {
            true => Self::Local(Local::parse(config, &client, Fields(chunk))?.into()),
            false => Self::OnMaster(OnMaster::parse(service, &client, Fields(chunk))?),
        };
        Ok((call, credentials))
    }

    /// A batch has a result for each minion, and any other call has one.
    fn run(&self, service: &Service, token: &str) -> Result<Vec<Value>> {
        match self {
            Self::Local(call) => call.run(&service.master, token),
            Self::OnMaster(call) => Ok(vec![call.run(&service.master, token)?]),
        }
    }

    /// A password is checked once, and a token stands for it while the call lasts.
    fn run_with(&self, service: &Service, credentials: &Map, from: IpAddr) -> Result<Vec<Value>> {
        if let Some(token) = credentials.get("token") {
            let token = token.to_string();
            return service.master.check_token(&token).and_then(|()| self.run(service, &token));
        }
        if !credentials.contains_key("eauth") {
            return Err(Failure::unauthorized("No authentication credentials given"));
        }
        let record = logins::make_token(service, credentials, from)?;
        let token = record.get_str("token").unwrap_or_default();
        let results = self.run(service, token);
        if let Err(failure) = service.master.revoke(token) {
            tracing::warn!("A token that only this daemon knew is left to expire: {failure}");
        }
        results
    }
}

/// Runs them all with the session's token.
pub fn run(service: &Service, chunks: Vec<Map>, token: &str) -> Result<Vec<Value>> {
    run_each(service, chunks, |call, _| call.run(service, token))
}

/// Runs each with the token or the password among its fields.
pub fn run_alone(service: &Service, chunks: Vec<Map>, from: IpAddr) -> Result<Vec<Value>> {
    run_each(service, chunks, |call, credentials| call.run_with(service, credentials, from))
}

fn run_each(
    service: &Service,
    chunks: Vec<Map>,
    run: impl Fn(&Call, &Map) -> Result<Vec<Value>>,
) -> Result<Vec<Value>> {
    let calls = chunks.into_iter().map(|chunk| Call::parse(service, chunk));
    let mut results = Vec::new();
    for (call, credentials) in calls.collect::<Result<Vec<_>>>()? {
        results.extend(run(&call, &credentials)?);
    }
    Ok(results)
}

fn check_client(config: &Config, client: &str) -> Result<()> {
    let is_enabled = config.rest.netapi_enable_clients.0.iter().any(|name| name == client);
    Err(Failure::bad_request(match (CLIENTS.contains(&client), is_enabled) {
        (true, true) => return Ok(()),
        (true, false) => {
            format!("Client disabled: '{client}'. It is not in netapi_enable_clients.")
        }
        (false, _) if client == "ssh" => "Sylvite's API does not have the 'ssh' client.".into(),
        (false, _) => format!("Invalid client specified: '{client}'"),
    }))
}

/// Warns at start of what would otherwise show only in a failed request.
pub fn check_enabled(config: &Config) {
    let enabled = &config.rest.netapi_enable_clients.0;
    if enabled.is_empty() {
        tracing::warn!("netapi_enable_clients is empty, so the API will run no function");
    }
    for name in enabled.iter().filter(|name| !CLIENTS.contains(&name.as_str())) {
        tracing::warn!("setting 'netapi_enable_clients': Sylvite's API has no '{name}' client");
    }
}
