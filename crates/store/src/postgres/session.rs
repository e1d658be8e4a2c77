//! One connection, with calls that block and that end in time whatever the server does.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;
use tokio_postgres::types::{FromSql, ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Connection, NoTls, Row, Socket, Statement};
use value::FromValue;
use value::msgpack::{self, Strings};

use super::address::Address;

/// How long the server may take over one statement.
pub const PATIENCE: Duration = Duration::from_secs(20);

/// A master that freezes in a transaction must give up the write lock before others lose patience.
const SETTINGS: &str = "SET search_path = sylvite; SET idle_in_transaction_session_timeout = '10s';
                        SET statement_timeout = '30s'; SET client_min_messages = error;
                        SET default_transaction_isolation = 'read committed'";

/// Its one thread starts with the first connection, and does nothing but carry bytes.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build()
});

/// Is given the payload of each notification.
pub type Bell = Arc<dyn Fn(&str) + Send + Sync>;
pub type Params<'a> = &'a [&'a (dyn ToSql + Sync)];
pub type Outcome<T> = Result<T, Fault>;

/// What went wrong, without where.
pub struct Fault(pub String);

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        let Some(cause) = error.source() else { return Self(error.to_string()) };
        // The details of the server's own errors may quote a row.
        match cause.downcast_ref::<tokio_postgres::error::DbError>() {
            Some(refusal) => Self(refusal.message().into()),
            None => Self(format!("{error}: {cause}")),
        }
    }
}

/// A msgpack column, read as a `T`.
struct Unpacked<T>(T);

impl<T: FromValue> FromSql<'_> for Unpacked<T> {
    fn from_sql(_: &Type, bytes: &[u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Self(T::from_value(msgpack::decode(bytes, Strings::Strict)?)?))
    }

    fn accepts(kind: &Type) -> bool {
        *kind == Type::BYTEA
    }
}

pub fn unpack<T: FromValue>(row: &Row, column: usize) -> Outcome<T> {
    Ok(row.try_get::<_, Unpacked<T>>(column)?.0)
}

/// Dropping it closes the connection, which rolls back what has not been committed.
pub struct Session {
    client: Client,
    carrier: AbortHandle,
    prepared: HashMap<String, Statement>,
}

impl Session {
    pub fn connect(address: &Address, bell: Option<Bell>) -> Outcome<Self> {
        let listen = if bell.is_some() { "LISTEN sylvite" } else { "" };
        let (client, carrier) = wait(async {
            match address.tls.clone() {
                Some(tls) => address.config.connect(tls).await.map(|it| (it.0, carry(it.1, bell))),
                None => address.config.connect(NoTls).await.map(|it| (it.0, carry(it.1, bell))),
            }
        })?;
        let session = Self { client, carrier, prepared: HashMap::new() };
        session.script(&format!("{SETTINGS}; {listen}"))?;
        Ok(session)
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub fn script(&self, sql: &str) -> Outcome<()> {
        wait(self.client.batch_execute(sql))
    }

    /// Tells whether any row was changed.
    pub fn run(&mut self, sql: &str, params: Params) -> Outcome<bool> {
        let statement = self.prepare(sql)?;
        Ok(wait(self.client.execute(&statement, params))? > 0)
    }

    pub fn select<T>(
        &mut self,
        sql: &str,
        params: Params,
        read: impl Fn(&Row) -> Outcome<T>,
    ) -> Outcome<Vec<T>> {
        let statement = self.prepare(sql)?;
        wait(self.client.query(&statement, params))?.iter().map(read).collect()
    }

    /// For a query that always has one row and one column.
    pub fn value<T: for<'a> FromSql<'a>>(&mut self, sql: &str, params: Params) -> Outcome<T> {
        let statement = self.prepare(sql)?;
        Ok(wait(self.client.query_one(&statement, params))?.try_get(0)?)
    }

    fn prepare(&mut self, sql: &str) -> Outcome<Statement> {
        if let Some(statement) = self.prepared.get(sql) {
            return Ok(statement.clone());
        }
        let statement = wait(self.client.prepare(sql))?;
        self.prepared.insert(sql.into(), statement.clone());
        Ok(statement)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.carrier.abort();
    }
}

fn carry<T>(mut connection: Connection<Socket, T>, bell: Option<Bell>) -> AbortHandle
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let carrier = tokio::spawn(async move {
        while let Some(Ok(message)) = std::future::poll_fn(|cx| connection.poll_message(cx)).await {
            if let (AsyncMessage::Notification(note), Some(bell)) = (message, &bell) {
                bell(note.payload());
            }
        }
    });
    carrier.abort_handle()
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// tokio's `block_on` panics on a thread of another runtime, and a store may be called from any.
fn wait<T>(call: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Outcome<T> {
    let _inside = RUNTIME.as_ref()?.enter();
    let mut call = pin!(tokio::task::unconstrained(tokio::time::timeout(PATIENCE, call)));
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        match call.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(Ok(answer)) => return Ok(answer?),
            Poll::Ready(Err(_)) => return Err(silence()),
            Poll::Pending => thread::park(),
        }
    }
}

pub fn silence() -> Fault {
    Fault(format!("it has not answered within {} seconds", PATIENCE.as_secs()))
}
