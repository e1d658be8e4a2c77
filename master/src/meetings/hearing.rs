//! What meetings learn from the master's own events. Whichever way a return has come, by either
//! wire or through a syndic, it ends as one of those.

use std::time::Instant;

use rendezvous::{Ending, SUMMONS};
use value::{Map, Value};

use super::Meetings;

impl Meetings {
    pub fn hear(&self, tag: &str, data: &Map) {
        if self.0.read().is_empty() {
            return;
        }
        let Some((jid, rest)) = tag.strip_prefix("salt/job/").and_then(|it| it.split_once('/'))
        else {
            return;
        };
        let field = |name| data.get(name).unwrap_or(&Value::Null);
        match (rest.strip_prefix("ret/"), self.get(jid)) {
            (Some(minion), Some(room)) => {
                let ending = Ending::of(data);
                room.with(|meeting| meeting.returned(minion, ending));
            }
            (Some(minion), None) if *field("fun") == SUMMONS => {
                let about = field("fun_args").as_list().and_then(<[_]>::first);
                if let Some(room) = about.and_then(|jid| self.get(&jid.to_string())) {
                    room.with(|it| it.answered_summons(minion, field("return"), Instant::now()));
                }
            }
            (None, Some(room)) if rest == "new" => {
                let minions = field("minions").as_list().unwrap_or_default();
                room.with(|meeting| meeting.sent_to(minions.iter().filter_map(Value::as_str)));
                room.bell.notify_one();
            }
            (None, Some(room)) if rest == "publish" => room.expect(data),
            _ => {}
        }
    }
}
