//! A simulated minion's one connection in native mode.

use std::collections::VecDeque;
use std::time::Duration;

use proto::Result;
use proto::message::{Job, OpenJobs, Request};
use proto::native::{self, Connection, Intent, Kind, Message, Role};
use value::Value;

use super::minion::{Link, Minion};

pub struct NativeLink {
    connection: Connection,
    requests: u32,
    /// Jobs that came while a reply was awaited.
    waiting: VecDeque<Message>,
}

impl Link for NativeLink {
    async fn open(minion: &Minion, is_first: bool, patience: Duration) -> Result<Self> {
        let crowd = &minion.crowd;
        let intent = Intent { role: Role::Minion, instance: minion.instance, refreshing: is_first };
        let keys = (&minion.key, &crowd.master_key);
        let (mut connection, _) =
            native::join(&crowd.master, &minion.id, keys, intent, patience).await?;
        connection.set_heartbeat(crowd.settings.native.native_heartbeat);
        let mut link = Self { connection, requests: 0, waiting: VecDeque::new() };
        link.catch_up(minion).await.map(|()| link)
    }

    async fn ask(&mut self, minion: &Minion, request: &Request) -> Result<Value> {
        self.requests += 1;
        let body = native::request_body(&minion.id, request, None);
        self.connection.send(Message::new(Kind::Request, self.requests, body))?;
        loop {
            match self.receive().await? {
                Some(reply) if reply.id == self.requests => return reply.read_reply(),
                Some(_) => return Err(proto::Error::Unverified("the number of a reply")),
                None => {}
            }
        }
    }

    async fn next_job(&mut self, minion: &Minion) -> Result<Job> {
        loop {
            if let Some(message) = self.waiting.pop_front() {
                let job = message.read_job()?;
                if job.tgt != "*" && job.tgt != minion.id.as_str() {
                    minion
                        .crowd
                        .note_fault(format!("{} was sent a job for {}", minion.id, job.tgt));
                }
                return Ok(job);
            }
            self.receive().await?;
        }
    }
}

impl NativeLink {
    /// Asks for the jobs that it has missed.
    async fn catch_up(&mut self, minion: &Minion) -> Result<()> {
        let mut after = None;
        loop {
            let page = OpenJobs::parse(self.ask(minion, &Request::OpenJobs { after }).await?)?;
            self.waiting.extend(page.jobs.iter().flat_map(|open| &open.job).map(Message::job));
            after = page.next;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    /// Takes in one message, and gives it if it is a reply.
    async fn receive(&mut self) -> Result<Option<Message>> {
        let message = self.connection.next().await?;
        match message.kind {
            Kind::Reply | Kind::Unreadable => return Ok(Some(message)),
            Kind::Goodbye => return Err(message.farewell()),
            Kind::Job => self.waiting.push_back(message),
            _ => {}
        }
        Ok(None)
    }
}
