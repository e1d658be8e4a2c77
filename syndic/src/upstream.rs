//! One upper master, and all that waits to go to it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::rc::Rc;

use api::{Context, Result};
use minion::Upper;
use proto::event::Event;
use tokio::sync::{Mutex, Notify};
use value::Value;

use crate::Settings;
use crate::answer::{self, Answer};
use crate::journal::Journal;
use crate::lower::Lower;
use crate::spool::Spool;

/// A request carries about this much, or one larger return.
const BATCH_BYTES: usize = 4 << 20;
/// Behind a slow master, returns past this go to disk and events past it are dropped.
const QUEUE_BYTES: usize = 32 << 20;

pub struct Upstream {
    pub link: Upper,
    pub lower: Rc<Lower>,
    pub is_connected: Cell<bool>,
    pub journal: RefCell<Journal>,
    pub spool: RefCell<Spool>,
    pub answers: RefCell<Queue<Answer>>,
    pub events: RefCell<Queue<Event>>,
    /// How far the upper master has had the lower one's census. Held while more is sent.
    pub census: Mutex<Value>,
    pub census_is_due: Cell<bool>,
    /// The lower master's store may have returns that we have not.
    pub has_missed_returns: Cell<bool>,
    pub has_work: Notify,
}

pub struct Queue<T> {
    items: VecDeque<(T, usize)>,
    bytes: usize,
}

impl<T> Queue<T> {
    fn new() -> RefCell<Self> {
        Self { items: VecDeque::new(), bytes: 0 }.into()
    }

    fn push(&mut self, item: T, bytes: usize) {
        self.items.push_back((item, bytes));
        self.bytes += bytes;
    }

    pub fn next_batch(&mut self) -> Option<Vec<T>> {
        let (mut batch, mut room) = (Vec::new(), BATCH_BYTES);
        while let Some((item, bytes)) =
            self.items.pop_front_if(|(_, bytes)| batch.is_empty() || *bytes <= room)
        {
            (room, self.bytes) = (room.saturating_sub(bytes), self.bytes - bytes);
            batch.push(item);
        }
        (!batch.is_empty()).then_some(batch)
    }
}

impl Upstream {
    pub fn open(settings: &Settings, lower: Rc<Lower>, link: Upper) -> Result<Rc<Self>> {
        let folder = |name| {
            let folder = settings.folder().join(link.name().replace('/', "_")).join(name);
            let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
            made.context(|| format!("Cannot make {}", folder.display())).map(|()| folder)
        };
        let most_bytes = settings.lower.tiers.syndic_spool_megabytes.saturating_mul(1 << 20);
        Ok(Rc::new(Self {
            journal: Journal::open(folder("jobs")?)?.into(),
            spool: Spool::open(folder("returns")?, most_bytes)?.into(),
            link,
            lower,
            is_connected: false.into(),
            answers: Queue::new(),
            events: Queue::new(),
            census: Value::Null.into(),
            census_is_due: true.into(),
            has_missed_returns: true.into(),
            has_work: Notify::new(),
        }))
    }

    pub fn queue_answer(&self, answer: Answer) {
        let bytes = answer.size();
        self.answers.borrow_mut().push(answer, bytes);
        if self.answers.borrow().bytes > QUEUE_BYTES {
            self.spool_answers();
        }
        self.has_work.notify_one();
    }

    /// An event is news, so none is kept for a master that is away.
    pub fn queue_event(&self, event: Event) {
        let bytes = event.tag.len() + event.data.values().map(answer::size).sum::<usize>();
        let mut events = self.events.borrow_mut();
        match self.is_connected.get() {
            true if events.bytes + bytes <= QUEUE_BYTES => events.push(event, bytes),
            true => tracing::warn!("Dropped the event {}: too much waits to go up", event.tag),
            false => {}
        }
        self.has_work.notify_one();
    }

    pub fn spool_answers(&self) {
        while let Some(batch) = self.next_answers() {
            self.spool_batch(&batch);
        }
    }

    pub fn next_answers(&self) -> Option<Vec<Answer>> {
        self.answers.borrow_mut().next_batch()
    }

    pub fn spool_batch(&self, batch: &[Answer]) {
        let Err(error) = self.spool.borrow_mut().put(batch) else { return };
        if !self.has_missed_returns.replace(true) {
            tracing::error!(
                "No more returns are kept for {}: {error}. Those of its own jobs will be fetched \
                 from this master's store when it is back.",
                self.link.name()
            );
        }
    }
}
