//! The reactor: an event whose tag matches has SLS files rendered, and what they list is started.

mod backlog;
mod reaction;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use api::{Context, Ctx, Result, SaltUrl, Template, bail};
use config::Config;
use mask::Secrets;
use proto::event::Event;
use proto::message::PublishReply;
use tokio::sync::mpsc;
use value::{Map, OneOrMany, Value, map};

use self::backlog::{Backlog, Place};
use self::reaction::{Action, Reaction};
use crate::access::Principal;
use crate::master::Master;
use crate::pool::Pool;
use crate::publish::{hiding, publish};
use crate::runner::Call;

/// The user of the runners that it starts. Their events cause no reactions, which could loop.
const USER: &str = "Reactor";

/// Who its jobs are recorded as sent by.
pub const ORIGIN: &str = "reactor";

pub struct Reactor {
    /// Globs for tags, each with its files.
    table: Vec<(String, Vec<String>)>,
    queue: mpsc::Sender<(Event, Place)>,
    backlog: Arc<Backlog>,
}

/// The events that wait.
pub type Queue = mpsc::Receiver<(Event, Place)>;

impl Reactor {
    /// Give the receiver to [`react`].
    pub fn new(config: &Config) -> Result<(Self, Queue)> {
        let table = table(&config.reactor.reactor).context(|| "setting 'reactor'")?;
        let most = config.reactor.reactor_worker_hwm.clamp(1, 1 << 24);
        let ((queue, events), backlog) = (mpsc::channel(most), Backlog::new(most));
        Ok((Self { table, queue, backlog }, events))
    }

    /// Queues an event if any file reacts to it. It never waits.
    pub fn offer(&self, event: Event) {
        if self.files(&event.tag).next().is_none() || event.data.get_str("user") == Some(USER) {
            return;
        }
        match self.backlog.admit(&event) {
            // With a place, it fails only while the master is stopping.
            Some(place) => drop(self.queue.try_send((event, place))),
            None => tracing::error!(
                "The reactor dropped {}: reactor_worker_hwm, or its sender's share of that, is reached",
                event.tag
            ),
        }
    }

    pub fn waiting(&self) -> usize {
        self.queue.max_capacity() - self.queue.capacity()
    }

    fn files(&self, tag: &str) -> impl Iterator<Item = &String> {
        let matching = self.table.iter().filter(move |(glob, _)| pattern::glob::matches(glob, tag));
        matching.flat_map(|(_, files)| files)
    }
}

fn table(setting: &Value) -> Result<Vec<(String, Vec<String>)>> {
    let listed = match setting.as_str() {
        Some(path) => {
            value::yaml::load(&std::fs::read_to_string(path).context(|| path)?).context(|| path)?
        }
        None => setting.clone(),
    };
    let entries = listed.to::<Vec<Map>>().context(|| "it must be a list of maps")?;
    let read = |(glob, files): (Value, Value)| {
        Ok((glob.to_string(), files.to::<OneOrMany<String>>().context(|| &glob)?.0))
    };
    entries.into_iter().flatten().map(read).collect()
}

/// Takes events in their order. Jobs are published in that order too; runners run side by side.
pub async fn react(master: Arc<Master>, mut events: Queue) -> Result<()> {
    while let Some((event, _place)) = events.recv().await {
        master.await_database().await;
        let tag = event.tag.clone();
        let planned = master.work(Pool::Control, move |master| plan(master, &event)).await;
        let report = |error: &_| tracing::error!("Cannot react to {tag}: {error}");
        let (reactions, secrets) = planned.inspect_err(report).unwrap_or_default();
        for Reaction { id, action } in reactions {
            if let Err(error) = start(&master, action, &secrets).await {
                tracing::error!("The reaction '{id}' to {tag} failed: {error}");
            }
        }
    }
    Ok(())
}

/// The reactions, and the secrets in them. A file with a mistake is reported, and the others count.
fn plan(master: &Master, event: &Event) -> Result<(Vec<Reaction>, Secrets)> {
    let cx = master.wiring.master_context()?;
    let mut declared = Map::new();
    for source in master.reactor.files(&event.tag) {
        let rendered = locate(&cx, source).and_then(|paths| {
            paths.iter().map(|path| render(&cx, source, path, event)).collect::<Result<Vec<_>>>()
        });
        match rendered {
            Ok(files) => declared.extend(files.into_iter().flatten()),
            Err(error) => tracing::error!("Cannot render {source} for {}: {error}", event.tag),
        }
    }
    let secrets = cx.job().secrets_in(&Value::from(&declared));
    Ok((reaction::parse_all(declared)?, secrets))
}

fn locate(cx: &Ctx, source: &str) -> Result<Vec<PathBuf>> {
    let paths: Vec<_> = match SaltUrl::parse(source) {
        Some(url) => {
            let fetched = cx.files().fetch(url.saltenv.unwrap_or("base"), url.path)?;
            fetched.into_iter().map(|it| it.path).collect()
        }
        None => pattern::glob::expand(source),
    };
    if paths.is_empty() {
        bail!("there is no such file");
    }
    Ok(paths)
}

fn render(cx: &Ctx, source: &str, path: &Path, event: &Event) -> Result<Map> {
    let (url, on_disk) = (SaltUrl::parse(source), path.to_string_lossy());
    let template = Template {
        source: &std::fs::read(path).context(|| path.display())?,
        name: url.map_or(&on_disk, |url| url.path),
        path: Some(path),
        saltenv: url.and_then(|url| url.saltenv).unwrap_or("base"),
        context: map! { "tag" => &event.tag, "data" => &event.data },
        ..Template::default()
    };
    let document = cx.render_data(&cx.config().render.renderer, &template)?;
    document.value.to().context(|| path.display())
}

async fn start(master: &Arc<Master>, action: Action, secrets: &Secrets) -> Result<()> {
    match action {
        Action::Call { kind, fun, args } => {
            Call::admit(master, kind, fun, args, USER)?.hiding(secrets).start(master)
        }
        Action::Publish(job) => {
            let sender = Principal::internal(master, ORIGIN);
            match publish(master, sender, hiding(*job, secrets)).await {
                PublishReply::Published { .. } => {}
                PublishReply::NoMatch { error: why }
                | PublishReply::Refused { message: why, .. } => {
                    bail!("{why}");
                }
            }
        }
    }
    Ok(())
}
