//! Asks the master what has become of a job.

use std::collections::BTreeMap;

use api::{Answer, Context, Fate, Result, bail};
use proto::Jid;
use proto::message::ClearRequest;
use value::{Map, Value};

use crate::Client;

impl Client {
    /// For these minions, or without any for all of the job's. Salt's master tells of none.
    pub(crate) fn fates_of(&self, jid: &str, minions: &[String]) -> Result<BTreeMap<String, Fate>> {
        Ok(read(&self.inquire(jid, minions, false)?))
    }

    /// One at a time, since each may be as large as a message can be.
    pub(crate) fn stored_answer(&self, jid: &str, minion: &str) -> Result<Answer> {
        let fates = self.inquire(jid, &[minion.into()], true)?;
        let data = fates.get(minion).and_then(|fate| fate.get("data")?.as_map()).cloned();
        Ok(answer(jid, minion, data.context(|| "The master no longer has the return")?))
    }

    fn inquire(&self, jid: &str, minions: &[String], with_returns: bool) -> Result<Map> {
        let jid = Jid::new(jid)?;
        let reply = self.ask(&|credentials| ClearRequest::Fates {
            jid: jid.clone(),
            minions: minions.to_vec(),
            with_returns,
            user: Some(self.user.clone()),
            credentials,
        })?;
        if let Some(error) = reply.get("error") {
            bail!("{}", error.get("message").unwrap_or(error));
        }
        Ok(reply.get("fates").and_then(Value::as_map).cloned().unwrap_or_default())
    }
}

pub fn read(fates: &Map) -> BTreeMap<String, Fate> {
    fates.iter().map(|(minion, fate)| (minion.to_string(), Fate::from_value(fate))).collect()
}

/// From a return's event, or from what the store keeps of it.
pub fn answer(jid: &str, minion: &str, mut data: Map) -> Answer {
    Answer {
        minion: minion.into(),
        jid: jid.into(),
        value: data.remove("return").into(),
        retcode: data.remove("retcode").into(),
        outputter: data.get_str("out").map(Into::into),
    }
}
