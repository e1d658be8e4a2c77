//! `state.event` and `event.send`: the master's bus, from the command line.

use std::io::Write;
use std::sync::Arc;

use api::{Ctx, Job, Module, Result, bail, function};
use pattern::Regex;
use value::json::{self, Style};
use value::{Map, map};

pub const STATE_MODULE: Module = Module::new("state", &[EVENT]);
pub const EVENT_MODULE: Module = Module::new("event", &[SEND]);

/// Prints the events whose tag matches a glob or a regular expression, one a line: the tag, a tab
/// and the data as JSON. It ends after `count` of them.
#[function("state.event")]
fn event(
    cx: &Ctx,
    #[default("*")] tagmatch: String,
    #[default(-1)] count: i64,
    quiet: bool,
    sock_dir: Option<String>,
    pretty: bool,
    #[default("master")] node: String,
) -> Result<()> {
    if node != "master" {
        bail!("Sylvite does not support 'node={node}' in the runner 'state.event'");
    }
    let mut events = match sock_dir {
        None => cx.fleet()?.listen()?,
        Some(folder) => {
            let moved = cx.config().with(&map! { "root_dir" => "/", "sock_dir" => folder })?;
            cx.with_config(Arc::new(moved)).on_master(Job::default())?.fleet()?.listen()?
        }
    };
    let regex = Regex::new(&tagmatch).ok();
    let fits =
        |tag: &str| regex.as_ref().is_some_and(|it| it.fullmatch(tag).is_ok_and(|it| it.is_some()));
    let style = Style { indent: pretty.then_some(4), sort_keys: pretty, ..Style::default() };
    let mut heard = 0;
    while let Some((tag, data)) = events.next(None)? {
        if !pattern::glob::matches(&tagmatch, &tag) && !fits(&tag) {
            continue;
        }
        let print =
            || writeln!(std::io::stdout(), "{tag}\t{}", json::dump_with(&data.into(), &style));
        heard += 1;
        // A closed pipe means that the reader has had enough.
        if (!quiet && print().is_err()) || (0..=heard).contains(&count) {
            break;
        }
    }
    Ok(())
}

/// Puts an event on the master's bus.
#[function("event.send")]
fn send(cx: &Ctx, tag: String, #[default] data: Map) -> Result<bool> {
    cx.fleet()?.fire(&tag, data)?;
    Ok(true)
}
