//! The process in which the master daemon runs a runner or a wheel function.
//!
//! It reads `{kind, fun, arg, jid, user, secrets}` as msgpack on standard input, and writes the data of the
//! job's `ret` event as msgpack on standard output.

use std::io::{Read, Write};
use std::process::ExitCode;
use std::sync::Arc;

use api::{Args, Context, Job, Kind, Result};
use config::{Config, Role};
use runners::job;
use value::msgpack::{self, Strings};
use value::{Map, Value, map};

use crate::cli::{Command, CommonFlags, Invocation, flags_of};
use crate::wiring;

pub const COMMAND: Command =
    Command { name: "runner-job", salt_name: None, about: None, flags: flags_of::<Flags>, run };

#[derive(clap::Parser)]
struct Flags {
    #[command(flatten)]
    common: CommonFlags,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let request = read_request().context(|| "Cannot read the job from standard input")?;
    let on_minion = request.get_str("kind") == Some("caller");
    let role = if on_minion { Role::Minion } else { Role::Master };
    let config = flags.common.load(&invocation, role, Map::new())?;
    let job = job::new(request.get_str("jid"), request.get_str("user").unwrap_or("UNKNOWN"))?;
    job.note_secrets(&Value::from(request.get(proto::message::SECRETS)).to()?);
    let kind = if request.get_str("kind") == Some("wheel") { Kind::Wheel } else { Kind::Runner };
    let args = Args::from_wire(request.get("arg").and_then(Value::as_list).unwrap_or_default());
    let mut replies = sys::process::take_stdout()?;
    let fun = request.get_str("fun").unwrap_or_default();
    let record = match on_minion {
        true => call_as_minion(config, job, fun, args),
        false => job::run(&wiring::master_context(config, job)?, kind, fun, args),
    };
    replies.write_all(&msgpack::encode(&mask::current().value(&record.into())))?;
    Ok(ExitCode::SUCCESS)
}

/// A `caller` reaction: an execution function, with the minion configuration beside the master's.
fn call_as_minion(config: Arc<Config>, job: Job, fun: &str, args: Args) -> Map {
    let call = || wiring::minion_context(config, job).and_then(|(cx, _link)| cx.call(fun, args));
    match call() {
        Ok(returned) => map! { "return" => returned, "success" => true },
        Err(error) => map! { "return" => error.to_string(), "success" => false },
    }
}

fn read_request() -> Result<Map> {
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    Ok(msgpack::decode(&bytes, Strings::TextOrBytes)?.to()?)
}
