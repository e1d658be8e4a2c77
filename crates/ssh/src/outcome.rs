//! Puts what happened on a host into the shapes of Salt's results.

use api::Answer;
use value::{Map, Value, map};

use crate::askpass::HOST_KEY_QUESTION;
use crate::connection::Finished;

/// ssh's exit code for its own failures.
const SSH_FAILED: i32 = 255;
/// Salt's code for a question of ssh's that it could not answer.
const UNANSWERED: i32 = 254;
/// Salt's exit code when some host has failed.
const AGGREGATE: u8 = 20;
/// The codes of a host that could not be set up, which Salt passes on.
const PASSED_ON: [u8; 7] = [10, 11, 12, 13, 14, 70, 73];

/// What `salt-ssh` exits with because of this answer.
pub fn exit_code(answer: &Answer) -> u8 {
    match u8::try_from(answer.code()) {
        Ok(code) if code == 0 || PASSED_ON.contains(&code) => code,
        _ => AGGREGATE,
    }
}

fn answer(value: impl Into<Value>, code: i32) -> Answer {
    Answer { value: value.into(), retcode: code.into(), ..Answer::default() }
}

/// A command's output, or else why ssh could not run it.
pub fn of_command(finished: Finished) -> Answer {
    let Finished { stdout, stderr, code } = finished;
    if code != SSH_FAILED || !stdout.is_empty() {
        return streams(&stdout, &stderr, code);
    }
    if stderr.contains(HOST_KEY_QUESTION) {
        let advice =
            "The host key needs to be accepted, to auto accept run salt-ssh with the -i flag:";
        return streams(&format!("{advice}\n{stderr}"), "", UNANSWERED);
    }
    match stderr.starts_with("ssh:") || stderr.contains("Permission denied") {
        true => answer(stderr, code),
        false => streams("", &stderr, code),
    }
}

pub fn failure(why: &str, code: i32) -> Answer {
    streams("", why, code)
}

/// From the agent's last message.
pub fn of_result(mut result: Map) -> Answer {
    let code = result.get("retcode").and_then(|code| code.to().ok()).unwrap_or(1);
    if let Some(error) = result.get("error") {
        return failure(&error.to_string(), code);
    }
    let value = result.remove("return").unwrap_or_default();
    let outputter = result.get_str("out").filter(|_| value.as_list().is_none()).map(String::from);
    Answer { outputter, ..answer(value, code) }
}

fn streams(stdout: &str, stderr: &str, code: i32) -> Answer {
    let parsed = value::json::load(stdout).ok().filter(|it| it.as_map().is_some());
    let mut shape =
        map! { "stdout" => stdout, "stderr" => stderr, "retcode" => code, "parsed" => parsed };
    if code != 0 {
        shape.insert("_error", "The command resulted in a non-zero exit code");
    }
    answer(shape, code)
}
