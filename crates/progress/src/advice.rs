//! What to tell someone who has pressed Ctrl-C.

use crate::render::fit;
use crate::{Board, Role, Status, Work};

const MOST_NAMED: usize = 5;
const LONGEST_NAME: usize = 64;

pub fn on_interruption(board: &Board) -> String {
    let mut lines = Vec::new();
    match (board.status(), board.role) {
        (Some(Status { done, total, .. }), Role::Runs) => {
            lines.push(format!(
                "Interrupted: {done} of {total} had finished, and no more will start."
            ));
        }
        (Some(Status { done, total, .. }), Role::Orchestrates) => {
            let jid = word(&board.jid).unwrap_or("JID");
            lines.push(format!(
                "Interrupted: {done} of {total} steps had finished, and no more will start."
            ));
            lines.push(format!("  To carry on:  salt-run state.orchestrate resume={jid}"));
        }
        (Some(_), Role::Follows) => {
            let jid = word(&board.jid).unwrap_or("JID");
            lines.push(format!("Orchestration {jid} is still running."));
            lines.push(format!("  To follow it:  salt-run jobs.follow {jid}"));
            lines.push(format!(
                "  To stop it before its next step:  salt-run state.soft_kill {jid}"
            ));
            return lines.join("\n");
        }
        (None, _) => {}
    }
    let running = board.jobs().filter(|work| !work.pending.is_empty());
    lines.extend(running.flat_map(about_job));
    lines.join("\n")
}

fn about_job(work: &Work) -> [String; 4] {
    let jid = word(&work.jid).unwrap_or("JID");
    let named: Vec<_> =
        work.pending.iter().take(MOST_NAMED).map(|it| fit(it, LONGEST_NAME)).collect();
    let more = work.pending.len() - named.len();
    let (minions, target) = match more {
        0 if work.pending.iter().all(|minion| word(minion).is_some()) => {
            (named.join(", "), format!("-L {}", named.join(",")))
        }
        0 => (named.join(", "), "'*'".into()),
        _ => (format!("{} and {more} more", named.join(", ")), "'*'".into()),
    };
    [
        format!("Job {jid} is still running on {minions}."),
        format!("  To follow it:  salt-run jobs.follow {jid}"),
        format!("  To stop it before its next state:  salt {target} state.soft_kill {jid}"),
        format!("  To stop it now:  salt {target} saltutil.term_job {jid}"),
    ]
}

/// The text, if it can be pasted into a shell as it is.
fn word(text: &str) -> Option<&str> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
    let fits = (1..=LONGEST_NAME).contains(&text.len()) && !text.starts_with('-');
    (fits && text.chars().all(is_plain)).then_some(text)
}
