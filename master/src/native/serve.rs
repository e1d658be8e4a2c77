//! The task of one native connection.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use api::{Context, Result, bail};
use proto::native::{Connection, Kind, Message, Role, Ticket};
use proto::zmtp::{Budget, Limits, Loan};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::line::Errand;
use super::{Entrant, Line, marks, report_denial};
use crate::master::Master;
use crate::pool::Pool;
use crate::requests;
use crate::roster::{self, Changes, Member};

/// How long after the handshake the first record may come.
const HELLO_WAIT: Duration = Duration::from_secs(30);
/// How long a peer has to take the reason why it is being dropped.
const GOODBYE_WAIT: Duration = Duration::from_secs(1);
/// How far a minion may fall behind. All queues share one copy of each job.
const QUEUE_BYTES: usize = 256 << 20;

/// A proved peer's place among its member's lines, given up when the task ends in any way.
struct Stay {
    master: Arc<Master>,
    member: Arc<Member>,
    line: Arc<Line>,
    budget: Arc<Budget>,
}

/// Serves the connection until it ends.
pub async fn serve(
    master: Arc<Master>,
    stream: TcpStream,
    limits: Arc<Limits>,
    entrant: Entrant,
) -> Result<()> {
    let Entrant { member, keys, intent, by_ticket } = entrant;
    let address = stream.peer_addr()?;
    let address = SocketAddr::new(address.ip().to_canonical(), address.port());
    let mut connection = Connection::new(stream, keys, &limits);
    // A minion that only wanted to see whether we are up says no more.
    match timeout(HELLO_WAIT, connection.next()).await.context(|| "it sent no first record")? {
        Err(proto::Error::Closed) => return Ok(()),
        Ok(first) if first.kind != Kind::Hello => bail!("its first record is not Hello"),
        first => drop(first?),
    }
    let line = Line::new(address, intent, (!by_ticket).then(Ticket::generate));
    let stay = Stay { budget: member.visits.begin(), master, member, line };
    connection.charge_to(stay.budget.clone());
    // Boxed, so that an idle connection does not hold room for it.
    match Box::pin(stay.begin(&mut connection)).await {
        Ok(()) => stay.converse(&mut connection).await?,
        Err(error) => stay.line.close(&error.to_string()),
    }
    let Some(why) = stay.line.ending().map(String::from) else { return Ok(()) };
    drop(stay);
    // What is queued would go out before the reason, and a dropped minion must not get it.
    if connection.unsent() == 0 {
        connection.send(Message::new(Kind::Goodbye, 0, why.as_str()))?;
        let _ = timeout(GOODBYE_WAIT, connection.flush()).await;
    }
    bail!("{why}")
}

impl Stay {
    async fn begin(&self, connection: &mut Connection) -> Result<()> {
        let Self { master, member, line, .. } = self;
        roster::catch_up(master, Changes::default()).await?;
        member.lines.add(line)?;
        if line.intent.role != Role::Call {
            self.mark().await;
            self.take_seat().await?;
            connection.set_heartbeat(master.config.native.native_heartbeat);
            let role = line.intent.role.name();
            tracing::info!(
                "The {role} {} has connected in native mode from {}",
                member.id,
                line.address
            );
        }
        line.ticket.iter().try_for_each(|ticket| connection.send(Message::welcome(ticket)))?;
        Ok(())
    }

    /// Only a minion's daemon does this: `salt-call` or a syndic may share its key with Salt's.
    async fn mark(&self) {
        if self.line.intent.role != Role::Minion || self.member.lines.is_marked() {
            return;
        }
        let member = self.member.clone();
        let marked = self.master.work(Pool::Disk, move |it| marks::set(&it.config, &member)).await;
        if let Err(error) = marked {
            tracing::error!("Cannot note that {} has gone native: {error}", self.member.id);
        }
    }

    /// The daemon that was there first stays, as long as it answers. Otherwise two hosts with one
    /// key would push each other out for ever.
    async fn take_seat(&self) -> Result<()> {
        let (lines, intent) = (&self.member.lines, self.line.intent);
        loop {
            let holder = lines.seat(intent.role).holder;
            let rival = holder.as_ref().filter(|it| it.intent.instance != intent.instance);
            if let Some(rival) = rival
                && rival.answers().await
            {
                return Err(self.turn_away(rival));
            }
            if self.sit_in_place_of(holder.as_ref())? {
                return Ok(());
            }
        }
    }

    /// Returns false if someone other than `expected` has taken the seat meanwhile.
    fn sit_in_place_of(&self, expected: Option<&Arc<Line>>) -> Result<bool> {
        let Self { master, member, line, .. } = self;
        let _alone = master.presence.door();
        let holder = member.lines.seat(line.intent.role).holder;
        if holder.is_some_and(|holder| !expected.is_some_and(|it| Arc::ptr_eq(it, &holder))) {
            return Ok(false);
        }
        let most = master.config.keys.max_minions;
        let is_counted = line.intent.role == Role::Minion && most > 0;
        if is_counted && master.presence.count_beside(&master.roster, &member.id) >= most {
            bail!("The master has reached its max_minions.");
        }
        if line.intent.refreshing && line.intent.role == Role::Minion {
            member.lines.awaited.begin();
        }
        if let Some(replaced) = member.lines.sit(line) {
            replaced.close("Another connection with this minion's key has taken its place.");
            master.presence.depart(&member.id, &replaced);
        }
        master.presence.arrive(&member.id, line);
        Ok(true)
    }

    fn turn_away(&self, rival: &Line) -> api::Error {
        let (id, first, second) = (&self.member.id, rival.address.ip(), self.line.address.ip());
        let reason = format!(
            "{id} is connected from {first}, and another host at {second} has the same id and key. \
             Give one of them an id and a key of its own."
        );
        report_denial(&self.master, id, &reason);
        api::Error::new(reason)
    }

    /// Returns when the peer has hung up or the line has been closed.
    async fn converse(&self, connection: &mut Connection) -> Result<()> {
        while self.line.ending().is_none() {
            self.line
                .take_outbox()
                .into_iter()
                .try_for_each(|message| queue(connection, message))?;
            tokio::select! {
                biased;
                () = self.line.news() => {}
                message = connection.next_if(self.line.has_room_for_request()) => match message {
                    Err(proto::Error::Closed) => break,
                    message => self.on_message(message?)?,
                },
            }
        }
        Ok(())
    }

    fn on_message(&self, message: Message) -> Result<()> {
        match message.kind {
            Kind::Request => {
                let mut loan = Loan::new(self.budget.clone());
                loan.cover(message.body.len())?;
                let errand = self.line.begin_errand(message.body.len());
                // A task of its own, so that a return is kept even if its sender hangs up.
                tokio::spawn(run(
                    self.master.clone(),
                    self.member.clone(),
                    (errand, loan),
                    message,
                ));
            }
            Kind::Pong => self.line.note_answer(),
            _ => {}
        }
        Ok(())
    }
}

impl Drop for Stay {
    fn drop(&mut self) {
        let _alone = self.master.presence.door();
        self.line.close("The connection has ended.");
        if self.member.lines.remove(&self.line) {
            self.master.presence.depart(&self.member.id, &self.line);
            tracing::info!("The {} {} has gone", self.line.intent.role.name(), self.member.id);
        }
    }
}

/// A minion that is too far behind is disconnected, which it can notice, rather than skipped.
fn queue(connection: &mut Connection, message: Message) -> Result<()> {
    if connection.unsent() > QUEUE_BYTES {
        bail!("it is over {QUEUE_BYTES} bytes behind");
    }
    let (kind, id) = (message.kind, message.id);
    match connection.send(message) {
        Err(error) if kind == Kind::Reply => Ok(connection.send(Message::new(
            Kind::Unreadable,
            id,
            format!("its answer: {error}"),
        ))?),
        sent => Ok(sent?),
    }
}

async fn run(
    master: Arc<Master>,
    member: Arc<Member>,
    (errand, _loan): (Errand, Loan),
    request: Message,
) {
    let (line, id) = (&errand.line, request.id);
    line.push(match requests::serve_native(&master, member, line.clone(), request.body).await {
        Ok(reply) => Message::new(Kind::Reply, id, reply),
        Err(error) => Message::new(Kind::Unreadable, id, error.to_string()),
    });
}
