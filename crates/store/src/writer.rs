//! The daemon's one writer. Returns come in bursts, so all that wait share a transaction.

use std::io;
use std::sync::Arc;
use std::thread;

use tokio::sync::{Notify, mpsc, oneshot};

use crate::{Change, Error, Result, Store};

/// How many writes may wait, and share a transaction. Further writers wait for room.
const QUEUE: usize = 1024;

struct Write {
    changes: Vec<Change>,
    done: oneshot::Sender<Result<Vec<bool>>>,
}

/// Its thread ends when the last clone is dropped.
#[derive(Clone)]
pub struct Writer {
    queue: mpsc::Sender<Write>,
    committed: Arc<Notify>,
}

impl Writer {
    pub fn start(store: Arc<dyn Store>) -> io::Result<Self> {
        let (queue, mut waiting) = mpsc::channel(QUEUE);
        let committed = Arc::new(Notify::new());
        let listeners = committed.clone();
        thread::Builder::new().name("store".into()).spawn(move || {
            let mut batch = Vec::new();
            while waiting.blocking_recv_many(&mut batch, QUEUE) > 0 {
                commit(&*store, std::mem::take(&mut batch));
                listeners.notify_waiters();
            }
        })?;
        Ok(Self { queue, committed })
    }

    /// How many writes wait for the next transaction.
    pub fn waiting(&self) -> usize {
        QUEUE - self.queue.capacity()
    }

    /// Resolves after the first commit that follows this call.
    pub fn next_commit(&self) -> impl Future<Output = ()> {
        self.committed.notified()
    }

    /// Like [`Store::apply`]: it returns once the changes, and all queued before, are committed.
    pub async fn apply(&self, changes: impl Into<Vec<Change>>) -> Result<Vec<bool>> {
        let (done, outcome) = oneshot::channel();
        self.queue
            .send(Write { changes: changes.into(), done })
            .await
            .map_err(|_| Error::Closed)?;
        outcome.await.map_err(|_| Error::Closed)?
    }
}

fn commit(store: &dyn Store, mut batch: Vec<Write>) {
    let counts: Vec<_> = batch.iter().map(|write| write.changes.len()).collect();
    let changes: Vec<_> = batch.iter_mut().flat_map(|write| write.changes.drain(..)).collect();
    let mut outcomes = store.apply(&changes).map(Vec::into_iter);
    for (write, count) in batch.into_iter().zip(counts) {
        let own = outcomes.as_mut().map(|all| all.take(count).collect());
        // A writer that has stopped waiting needs no answer.
        let _ = write.done.send(own.map_err(|error| error.clone()));
    }
}
