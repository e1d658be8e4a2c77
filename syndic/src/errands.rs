//! Takes the lower master's errands to an upper one, and brings back the answers.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use api::{Context, Result};
use proto::message::{Errand, Request, Unanswered, pack, unpack};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use crate::upstream::Upstream;

const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub fn bind(socket: &Path) -> Result<UnixListener> {
    let bind = || {
        socket.parent().map_or(Ok(()), fs::create_dir_all)?;
        // The pid file has shown that no other syndic is using it.
        let _ = fs::remove_file(socket);
        let listener = UnixListener::bind(socket)?;
        fs::set_permissions(socket, Permissions::from_mode(0o600)).map(|()| listener)
    };
    bind().context(|| format!("Cannot listen on {}", socket.display()))
}

pub async fn serve(listener: UnixListener, upstreams: Rc<[Rc<Upstream>]>) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) if is_trusted(&stream) => {
                tokio::task::spawn_local(answer(stream, upstreams.clone()));
            }
            Ok(_) => tracing::warn!("Refused an errand from an account that is not the master's"),
            Err(error) => {
                tracing::error!("Cannot take an errand: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

/// The socket's mode is set only just after it has opened.
fn is_trusted(stream: &UnixStream) -> bool {
    stream.peer_cred().is_ok_and(|peer| [0, sys::account::effective_uid()].contains(&peer.uid()))
}

async fn answer(mut stream: UnixStream, upstreams: Rc<[Rc<Upstream>]>) {
    let reply = match prepare(&mut stream, &upstreams).await {
        Ok((upstream, errand)) => {
            let request = Request::SyndicErrand { errand: errand.to_map() };
            let reply = upstream.link.ask(&request, errand.patience).await;
            reply.unwrap_or_else(|error| Errand::reply(Err(Unanswered::Lost(error.to_string()))))
        }
        Err(error) => Errand::reply(Err(Unanswered::Unsent(error.to_string()))),
    };
    // It fails only if the master has stopped waiting.
    let _ = stream.write_all(&pack(&reply)).await;
}

async fn prepare<'a>(
    stream: &mut UnixStream,
    upstreams: &'a [Rc<Upstream>],
) -> Result<(&'a Upstream, Errand)> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).await?;
    let errand = Errand::parse(&unpack(&bytes)?.to()?)?;
    let sent_it =
        |it: &&Rc<Upstream>| errand.job.as_ref().is_some_and(|jid| it.journal.borrow().knows(jid));
    let is_connected = |it: &&Rc<Upstream>| it.is_connected.get();
    let chosen = upstreams.iter().find(sent_it).or_else(|| upstreams.iter().find(is_connected));
    let upstream = chosen.filter(is_connected).context(|| "the upper master is not connected")?;
    // The minion may be newer than the last event that we have heard.
    upstream.send_census(true).await?;
    Ok((upstream, errand))
}
