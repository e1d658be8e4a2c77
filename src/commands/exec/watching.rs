//! `salt`'s live picture of its job, on a terminal.

use std::sync::Arc;
use std::time::Instant;

use api::{Fleet, Order, Progress};
use config::Config;
use progress::{Board, Live, Role};

/// If there is a terminal to show it on, also has the job's minions send their status.
pub fn start(config: &Config, fleet: Arc<dyn Fleet>, order: &mut Order) -> Option<Live> {
    let board = Board::new(&order.fun.to_string(), "", Role::Follows, Instant::now());
    let live = Live::start(config, board, None)?;
    order.options.insert(progress::OPTION, true);
    live.listen(fleet);
    Some(live)
}

/// Shows one step of the job in the picture, and has `print` report it above that.
pub fn show(live: Option<&Live>, step: Progress, print: impl FnOnce(Progress)) {
    live.inspect(|live| live.board().work.get_or_insert_default().note(&step));
    // The picture says so already.
    if live.is_none() || !matches!(step, Progress::AtWork { .. }) {
        let _room = progress::make_room();
        print(step);
    }
}
