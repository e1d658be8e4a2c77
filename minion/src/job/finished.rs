//! `logbook/<jid>.states` in the cache: a line for each state that a running job has finished,
//! which is all that is left to report if its process dies.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use api::{Ctx, FinishedState, StateWatchers};
use config::Config;
use proto::Jid;
use value::Value;

use super::logbook::FOLDER;

const HEADER: &str = "Sylvite finished states, format 1\n";

fn path(config: &Config, jid: &Jid) -> PathBuf {
    config.common.cachedir.join(FOLDER).join(format!("{jid}.states"))
}

pub fn note_as_they_finish(cx: &Ctx, jid: &Jid) {
    let path = path(cx.config(), jid);
    cx.job().shared::<StateWatchers>().add(move |finished| {
        // A full disk is no reason to stop a highstate.
        if let Err(error) = append(&path, &line(finished)) {
            tracing::debug!("Cannot write {}: {error}", path.display());
        }
    });
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).mode(0o600).open(path)?;
    let header = if file.metadata()?.len() == 0 { HEADER } else { "" };
    file.write_all(format!("{header}{line}\n").as_bytes())
}

fn line(finished: &FinishedState<'_>) -> String {
    let field = |name| finished.result.get(name).unwrap_or(&Value::Null);
    let outcome = match field("result").as_bool() {
        Some(true) if field("changes").is_truthy() => "changed",
        Some(true) => "unchanged",
        Some(false) => "failed",
        None => "would change",
    };
    let mut parts = finished.tag.split("_|-");
    let (module, id, function) = (parts.next(), parts.next(), parts.last());
    let [module, id, function] = [module, id, function].map(Option::unwrap_or_default);
    let id = mask::current().text(id);
    format!("{outcome}: {module}.{function} {id}").replace(char::is_control, " ")
}

/// The lines to add to the report of an interrupted job. Empty if it had finished no state.
pub fn account(config: &Config, jid: &Jid) -> String {
    account_of(&String::from_utf8_lossy(&fs::read(path(config, jid)).unwrap_or_default()))
}

fn account_of(notes: &str) -> String {
    let lines = notes.strip_prefix(HEADER).unwrap_or_default().split_inclusive('\n');
    let whole: Vec<_> = lines.filter_map(|line| line.strip_suffix('\n')).collect();
    match whole.is_empty() {
        true => String::new(),
        false => format!("\nIt had finished these states:\n  {}", whole.join("\n  ")),
    }
}

pub fn remove(config: &Config, jid: &Jid) {
    // Most jobs have none.
    let _ = fs::remove_file(path(config, jid));
}

#[cfg(test)]
mod tests {
    use value::map;

    use super::*;

    #[test]
    fn each_state_has_one_line_and_a_torn_one_is_left_out() {
        let result = map! { "result" => true, "changes" => map! { "pid" => 1 } };
        let finished =
            FinishedState { tag: "cmd_|-a\nb_|-x_|-y_|-run", result: &result, run_length: 2 };
        let notes = format!("{HEADER}{}\nfailed: cm", line(&finished));
        assert_eq!(account_of(&notes), "\nIt had finished these states:\n  changed: cmd.run a b");
        assert_eq!(account_of("Sylvite finished states, format 2\nx\n"), "");
    }
}
