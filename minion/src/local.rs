//! How a job or `salt-call` speaks to the daemon on its own host: through the minion's event bus.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use api::{Probe, Result, bail};
use config::Config;
use proto::crypto::Nonce;
use proto::event::{Event, Reader, Sockets, Writer};
use value::{Map, Value};

/// The key under which a question names the tag for its answer.
pub const REPLY_TO: &str = "__reply_to";
/// Answered once no refresh is under way.
pub const SETTLED: &str = "sylvite/refresh/settled";

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
struct AskedForRefresh(AtomicBool);

pub fn sockets(config: &Config) -> Sockets {
    Sockets::of_minion(&config.common.sock_dir, &config.common.id)
}

/// Tells whether a daemon was there to take the event.
pub fn fire(config: &Config, tag: &str, data: Map) -> bool {
    let writer = Writer::connect(&sockets(config));
    writer.and_then(|mut writer| writer.fire(&Event::stamped(tag, data))).is_ok()
}

/// The daemon's answer, or `None` if no daemon is running.
pub fn ask(config: &Config, tag: &str, data: Map) -> Result<Option<Map>> {
    ask_within(config, tag, data, PATIENCE)
}

pub fn ask_within(
    config: &Config,
    tag: &str,
    mut data: Map,
    patience: Duration,
) -> Result<Option<Map>> {
    let Ok(mut reader) = Reader::connect(&sockets(config)) else { return Ok(None) };
    let reply_tag = format!("sylvite/reply/{}", Value::from(Nonce::random()));
    data.insert(REPLY_TO, &reply_tag);
    if !fire(config, tag, data) {
        return Ok(None);
    }
    let Some(mut reply) =
        reader.next_matching(&|tag| tag == reply_tag, Some(Instant::now() + patience))?
    else {
        bail!("The minion daemon did not answer '{tag}' within {} seconds", patience.as_secs());
    };
    if let Some(error) = reply.data.get("error") {
        bail!("{error}");
    }
    reply.data.remove("_stamp");
    Ok(Some(reply.data))
}

/// Has the daemon collect grains and fetch pillar again, without waiting for it.
pub fn request_refresh(cx: &Probe, tag: &str, data: Map) -> bool {
    let heard = fire(cx.config(), tag, data);
    cx.job().shared::<AskedForRefresh>().0.fetch_or(heard, Ordering::Relaxed);
    heard
}

/// Call it when a job ends, so that whoever sees the result can rely on what the job refreshed.
pub fn await_refresh(cx: &Probe) {
    if cx.job().shared::<AskedForRefresh>().0.swap(false, Ordering::Relaxed)
        && let Err(error) = ask(cx.config(), SETTLED, Map::new())
    {
        tracing::warn!("The refresh of grains and pillar may not have finished: {error}");
    }
}
