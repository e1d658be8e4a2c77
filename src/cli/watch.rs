//! The live picture of a state run in this process, for `salt-call` and `salt-run`.

use std::time::Instant;

use api::Probe;
use progress::{Board, Live, Role};

/// On a terminal, shows the state run that `function` comes to, if any, until this is dropped.
pub fn watch_run(cx: &Probe, function: &str) -> Option<Live> {
    let is_resumable = cx.fleet().is_ok() && runners::job::ORCHESTRATIONS.contains(&function);
    let role = if is_resumable { Role::Orchestrates } else { Role::Runs };
    let board = Board::new(function, &cx.job().jid, role, Instant::now());
    let live = Live::start(cx.config(), board, Some(cx.job().shared()))?;
    live.explain_ctrl_c();
    cx.services().fleet.iter().for_each(|fleet| live.listen(fleet.clone()));
    Some(live)
}
