//! What masters tell each other: a numbered log that each reads from where it left off.
//! Notifications only wake the readers, so none that is missed loses anything.

use std::sync::Arc;

use value::msgpack::{self, Strings};
use value::{Map, Value, list};

use super::Postgres;
use super::session::{Outcome, Session};
use crate::Result;
use crate::columns::pack;

/// One page has no further message once it has this many bytes.
const PAGE_BYTES: i64 = 16 << 20;

#[derive(Clone)]
pub enum Message {
    /// A publication's notice.
    Job(Map),
    Event {
        tag: String,
        data: Map,
    },
    /// This minion's grains or pillar have changed in the store.
    Refreshed(String),
    /// A question to one master, or its answer.
    Call(Map),
}

impl Message {
    pub fn encode(&self) -> Vec<u8> {
        pack(match self {
            Self::Job(notice) => list!["job", notice],
            Self::Event { tag, data } => list!["event", tag, data],
            Self::Refreshed(minion) => list!["refreshed", minion],
            Self::Call(call) => list!["call", call],
        })
    }

    /// `None` for a kind that a later release has added.
    fn decode(body: &[u8]) -> Option<Self> {
        let parts: Vec<Value> = msgpack::decode(body, Strings::Strict).ok()?.to().ok()?;
        Some(match (parts.first()?.as_str()?, &parts[1..]) {
            ("job", [notice]) => Self::Job(notice.to().ok()?),
            ("event", [tag, data]) => Self::Event { tag: tag.to().ok()?, data: data.to().ok()? },
            ("refreshed", [minion]) => Self::Refreshed(minion.to().ok()?),
            ("call", [call]) => Self::Call(call.to().ok()?),
            _ => return None,
        })
    }
}

/// One place in the log.
pub struct Mail {
    pub number: i64,
    /// `None` for the reader's own, and for one that it cannot read.
    pub message: Option<Message>,
}

/// What a notification says has changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum News {
    Messages,
    Masters,
    Keys,
}

impl News {
    fn name(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::Masters => "masters",
            Self::Keys => "keys",
        }
    }

    pub(super) fn spread(self, db: &mut Session) -> Outcome<()> {
        db.run("SELECT pg_notify('sylvite', $1)", &[&self.name()]).map(drop)
    }
}

impl Postgres {
    /// `hear` must not block. It is called from the first [`Self::mail`] on.
    pub fn on_news(&self, hear: impl Fn(News) + Send + Sync + 'static) {
        self.bell.get_or_init(|| {
            Arc::new(move |name| {
                let all = [News::Messages, News::Masters, News::Keys].into_iter();
                all.filter(|news| news.name() == name).for_each(&hear);
            })
        });
    }

    pub(super) fn post(&self, db: &mut Session, message: &Message) -> Outcome<()> {
        let sql = "INSERT INTO messages (sender, body) VALUES ($1, $2)";
        db.run(sql, &[&self.instance, &message.encode()])?;
        News::Messages.spread(db)
    }

    /// Posts encoded messages, which the sender numbers from `first` on. So after a commit that is
    /// in doubt it can post them again, and they are there once.
    pub fn post_all(&self, first: i64, bodies: &[Vec<u8>]) -> Result<()> {
        let sql = "INSERT INTO messages (sender, serial, body)
                   SELECT $1, $2 + place - 1, body
                   FROM unnest($3::bytea[]) WITH ORDINALITY AS given (body, place) ORDER BY place
                   ON CONFLICT DO NOTHING";
        self.write(|db| {
            db.run(sql, &[&self.instance, &first, &bodies])?;
            News::Messages.spread(db)
        })
    }

    /// No message has a higher number.
    pub fn end_of_mail(&self) -> Result<i64> {
        self.read(|db| {
            db.value("SELECT last_value - (NOT is_called)::int FROM messages_number_seq", &[])
        })
    }

    /// The next page of the log.
    pub fn mail(&self, after: i64) -> Result<Vec<Mail>> {
        let sql = "SELECT number, CASE WHEN sender != $2 THEN body END FROM (
                       SELECT *, sum(length(body)) OVER (ORDER BY number) - length(body) AS before
                       FROM messages WHERE number > $1 ORDER BY number LIMIT 1024
                   ) AS page WHERE before < $3 ORDER BY number";
        self.with(Some(self.listener.lock()), self.bell.get(), |db| {
            db.select(sql, &[&after, &self.instance, &PAGE_BYTES], |row| {
                let message = row.try_get::<_, Option<&[u8]>>(1)?.and_then(Message::decode);
                Ok(Mail { number: row.try_get(0)?, message })
            })
        })
    }
}
