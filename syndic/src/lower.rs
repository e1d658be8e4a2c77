//! The master on this host, reached as any of its clients would: its request port, its event bus
//! and its store.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use api::{Context, Result};
use config::Config;
use proto::event::{Event, Reader, Sockets};
use proto::message::{ClearRequest, Publish, PublishReply, unpack, wrap_clear};
use proto::zmtp::{Backoff, Limits, Requester};
use proto::{Jid, MinionId};
use tokio::sync::{Mutex, mpsc};
use value::{Map, Value};

use crate::answer::Answer;

/// The bus itself holds far more for a reader that falls behind.
const EVENTS_AHEAD: usize = 256;

pub struct Lower {
    pub config: Arc<Config>,
    line: Mutex<Option<Requester>>,
    /// It has given a census, so it is Sylvite's.
    is_ours: Cell<bool>,
}

pub enum News {
    /// Anything may have happened before this, unheard.
    Listening,
    Event(Event),
}

impl Lower {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, line: None.into(), is_ours: false.into() }
    }

    /// Salt's master does not say when syndics of its own have minions for a job.
    pub fn may_hide_minions(&self) -> bool {
        self.config.tiers.order_masters && !self.is_ours.get()
    }

    pub async fn publish(&self, publish: Publish) -> PublishReply {
        let credentials = client::login::at_hand(&self.config);
        let reply = self.ask(&ClearRequest::Publish { publish, credentials }).await;
        reply.and_then(|reply| Ok(PublishReply::parse(reply)?)).unwrap_or_else(|error| {
            PublishReply::Refused { name: "PublishError".into(), message: error.to_string() }
        })
    }

    /// The next page. `None` from Salt's master, and from one that is down: when that is back, its
    /// bus says so.
    pub async fn census(&self, cursor: &Value) -> Option<Map> {
        let credentials = client::login::at_hand(&self.config);
        let reply = self.ask(&ClearRequest::Census { cursor: cursor.clone(), credentials }).await;
        let report = |why: &dyn std::fmt::Display| tracing::warn!("Cannot list the minions: {why}");
        let page: Map = reply.inspect_err(|error| report(error)).ok()?.to().ok()?;
        page.get("error").inspect(|error| report(error.get("message").unwrap_or(error)));
        self.is_ours.set(page.contains_key("cursor"));
        self.is_ours.get().then_some(page)
    }

    /// It is sent once: a job that seemed lost may have run.
    async fn ask(&self, request: &ClearRequest) -> Result<Value> {
        let mut line = self.line.lock().await;
        let mut kept = line.take();
        if let Some(requester) = &mut kept
            && tokio::time::timeout(Duration::ZERO, requester.idle()).await.is_ok()
        {
            kept = None;
        }
        let mut requester = match kept {
            Some(requester) => requester,
            None => Requester::connect(&client::master_endpoint(&self.config), &Limits::default())
                .await
                .context(|| "The master is not responding")?,
        };
        let (frame, patience) = (wrap_clear(request.to_load()), self.config.client.publish_timeout);
        let reply = requester.request(&frame, patience).await;
        let reply = reply.context(|| "The master is not responding, and may yet act")?;
        *line = Some(requester);
        Ok(unpack(&reply)?)
    }

    /// A job's returns so far, or `None` if the master keeps no such job.
    pub async fn stored_answers(&self, jid: &Jid) -> Result<Option<Vec<Answer>>> {
        let (config, jid) = (self.config.clone(), jid.clone());
        tokio::task::spawn_blocking(move || stored_answers(&config, &jid)).await?
    }

    /// Reads the bus on a thread of its own, through every restart of the master.
    pub fn listen(&self) -> mpsc::Receiver<News> {
        let (sender, receiver) = mpsc::channel(EVENTS_AHEAD);
        let sockets = Sockets::of_master(&self.config.common.sock_dir);
        std::thread::spawn(move || listen(&sockets, &sender));
        receiver
    }
}

fn stored_answers(config: &Config, jid: &Jid) -> Result<Option<Vec<Answer>>> {
    let Some(store) = store::open_if_there(config)? else { return Ok(None) };
    let Some(job) = store.job(jid)? else { return Ok(None) };
    let answer = |stored: store::Return| {
        let mut fields = stored.data;
        let of_job = [("fun", "fun"), ("fun_args", "arg"), ("user", "user")];
        fields.extend(of_job.iter().filter_map(|(name, kept)| Some((*name, job.load.get(*kept)?))));
        Some(Answer::new(jid.clone(), MinionId::new(&stored.minion).ok()?, fields, Map::new()))
    };
    Ok(Some(store.returns(jid)?.into_iter().filter_map(answer).collect()))
}

/// Ends when the daemon does.
fn listen(sockets: &Sockets, sender: &mpsc::Sender<News>) -> Option<()> {
    let mut backoff = Backoff::new(Duration::from_millis(20), Duration::from_millis(500));
    let mut has_warned = false;
    loop {
        match Reader::connect(sockets) {
            Ok(mut reader) => {
                has_warned = false;
                backoff.reset();
                sender.blocking_send(News::Listening).ok()?;
                while let Ok(Some(event)) = reader.next(None) {
                    sender.blocking_send(News::Event(event)).ok()?;
                }
            }
            Err(error) if !std::mem::replace(&mut has_warned, true) => {
                let socket = sockets.publish.display();
                tracing::warn!("Waiting for this host's master to open {socket}: {error}");
            }
            Err(_) => {}
        }
        std::thread::sleep(backoff.pause());
    }
}
