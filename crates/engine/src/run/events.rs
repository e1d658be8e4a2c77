//! Tells the master's event bus about finished states, for `state_events` and `fire_event`.

use api::Probe;
use value::{Map, Value, map};

use crate::Chunk;

pub fn announce(cx: &Probe, chunk: &Chunk, result: &Map, run_length: usize) {
    let (jid, id) = (&cx.job().jid, &cx.config().common.id);
    let field = |name| result.get(name).unwrap_or(&Value::Null);
    let mut data = map! { "ret" => result };
    let tag = match chunk.low.get("fire_event") {
        Some(Value::Bool(true)) => format!("salt/state_result/{jid}/{id}/{}", field("name")),
        Some(Value::Str(name)) => format!("salt/state_result/{jid}/{id}/{name}"),
        _ if cx.config().states.state_events => {
            data.insert("len", run_length);
            format!("salt/job/{jid}/prog/{id}/{}", field("__run_num__"))
        }
        _ => return,
    };
    let fired = match (cx.uplink(), cx.fleet()) {
        (Some(uplink), _) => uplink.fire_event(&tag, data),
        (None, Ok(fleet)) => fleet.fire(&tag, data),
        (None, Err(_)) => Ok(()),
    };
    if let Err(error) = fired {
        tracing::warn!("Cannot send the event {tag}: {error}");
    }
}
