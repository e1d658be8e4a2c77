//! The process in which the master daemon runs a runner or a wheel function.
//!
//! It reads `{kind, fun, arg, jid, user}` as msgpack on standard input, and writes the data of the
//! job's `ret` event as msgpack on standard output.

use std::io::{Read, Write};
use std::process::ExitCode;

use api::{Args, Context, Kind, Result};
use config::Role;
use runners::job;
use value::msgpack::{self, Strings};
use value::{Map, Value};

use crate::cli::{Command, CommonFlags, Invocation};
use crate::wiring;

pub const COMMAND: Command = Command { name: "runner-job", salt_name: None, about: None, run };

#[derive(clap::Parser)]
struct Flags {
    #[command(flatten)]
    common: CommonFlags,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let request = read_request().context(|| "Cannot read the job from standard input")?;
    let config = flags.common.load(&invocation, Role::Master, Map::new())?;
    let job = job::new(request.get_str("jid"), request.get_str("user").unwrap_or("UNKNOWN"))?;
    let kind = if request.get_str("kind") == Some("wheel") { Kind::Wheel } else { Kind::Runner };
    let args = Args::from_wire(request.get("arg").and_then(Value::as_list).unwrap_or_default());
    let mut replies = sys::process::take_stdout()?;
    let cx = wiring::master_context(config, job)?;
    let record = job::run(&cx, kind, request.get_str("fun").unwrap_or_default(), args);
    replies.write_all(&msgpack::encode(&record.into()))?;
    Ok(ExitCode::SUCCESS)
}

fn read_request() -> Result<Map> {
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    Ok(msgpack::decode(&bytes, Strings::TextOrBytes)?.to()?)
}
