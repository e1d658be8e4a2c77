//! Functions that the master runs: the `runner` and `wheel` clients, and their `_async` forms.

use std::time::{Duration, Instant};

use client::Credentials;
use hyper::StatusCode;
use proto::message::ClearRequest;
use value::{Map, Value, argument, map};

use super::fields::Fields;
use crate::Service;
use crate::failure::{Failure, Result};
use crate::master::Master;

/// Some clients send these with every call. Salt drops them for a runner that has no use for them.
const TARGETING: [&str; 3] = ["tgt", "tgt_type", "expr_form"];

pub struct OnMaster {
    is_wheel: bool,
    is_async: bool,
    fun: String,
    /// `arg` and `kwarg`.
    load: Map,
    timeout: Duration,
    full_return: bool,
}

impl OnMaster {
    pub fn parse(service: &Service, client: &str, mut fields: Fields) -> Result<Self> {
        let (is_wheel, is_async) = (client.starts_with("wheel"), client.ends_with("_async"));
        let fun: String = fields.require("fun")?;
        let timeout = fields.seconds("timeout")?.unwrap_or(service.master.config.rest.rest_timeout);
        let full_return = fields.flag("full_return")?;
        let (arg, mut kwarg) = argument::parse_values(fields.positional(), &[] as &[&str]);
        kwarg.extend(fields.take::<Map>("kwarg")?.unwrap_or_default());
        let spare =
            TARGETING.into_iter().filter(|name| !is_wheel && (service.runner_lacks)(&fun, name));
        for name in spare.chain(["user", "print_event"]) {
            fields.0.remove(name);
        }
        kwarg.extend(fields.0);
        let load = map! { "arg" => arg, "kwarg" => kwarg };
        Ok(Self { is_wheel, is_async, fun, load, timeout, full_return })
    }

    pub fn run(&self, master: &Master, token: &str) -> Result<Value> {
        let (fun, load) = (self.fun.clone(), self.load.clone());
        let credentials = Credentials::Token(token.into());
        if self.is_wheel {
            let reply =
                master.ask_within(&ClearRequest::Wheel { fun, load, credentials }, self.timeout)?;
            let jid = reply.get("data").and_then(|data| data.get("jid"));
            let receipt = map! { "tag" => reply.get("tag"), "jid" => jid };
            return Ok(if self.is_async { receipt.into() } else { reply });
        }
        let request = ClearRequest::Runner { fun, load, credentials };
        if self.is_async { master.ask(&request) } else { self.await_runner(master, &request) }
    }

    fn await_runner(&self, master: &Master, request: &ClearRequest) -> Result<Value> {
        let mut bus = master.listen()?;
        let jid = Value::from(master.ask(request)?.get("jid"));
        let (tag, deadline) =
            (format!("salt/run/{jid}/ret"), Instant::now().checked_add(self.timeout));
        match bus.next_matching(&|heard| heard == tag, deadline) {
            Ok(Some(event)) if self.full_return => {
                Ok(map! { "data" => event.data, "tag" => tag }.into())
            }
            Ok(Some(mut event)) => Ok(event.data.remove("return").into()),
            Ok(None) => Err(Failure::new(
                StatusCode::GATEWAY_TIMEOUT,
                format!("Runner job {jid} is still running. GET /jobs/{jid} will have its result."),
            )),
            Err(error) => Err(Failure::unavailable(format!(
                "The master went away before runner job {jid} returned: {error}"
            ))),
        }
    }
}
