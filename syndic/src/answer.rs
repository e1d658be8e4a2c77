//! One minion's return on its way up, and Salt's form for many of them.

use std::collections::BTreeMap;

use proto::message::Request;
use proto::{Jid, MinionId};
use value::{Map, Value, map};

/// Messages may nest 200 deep, and the way up adds a few levels.
const DEEPEST: usize = 190;

#[derive(Clone, PartialEq)]
pub struct Answer {
    pub jid: Jid,
    pub minion: MinionId,
    /// `return`, `retcode`, `fun` and the rest of its event.
    pub fields: Map,
    /// The job's record, if the upper master has none. Salt's would replace its own with this.
    pub job: Map,
}

impl Answer {
    pub fn new(jid: Jid, minion: MinionId, mut fields: Map, job: Map) -> Self {
        fields.retain(|name, _| !matches!(name.as_str(), Some("cmd" | "id" | "jid" | "_stamp")));
        if fields.values().any(|value| is_deeper(value, DEEPEST)) {
            let why =
                format!("The result nests more than {DEEPEST} deep, so no syndic can carry it.");
            let fun = fields.get_str("fun");
            fields = map! { "fun" => fun, "return" => why, "retcode" => 1, "success" => false };
        }
        Self { jid, minion, fields, job }
    }

    pub fn to_value(&self) -> Value {
        let Self { jid, minion, fields, job } = self;
        map! { "jid" => jid, "minion" => minion, "fields" => fields, "job" => job }.into()
    }

    pub fn from_value(stored: &Value) -> Option<Self> {
        Some(Self {
            jid: stored.get("jid")?.to().ok()?,
            minion: stored.get("minion")?.to().ok()?,
            fields: stored.get("fields")?.to().ok()?,
            job: stored.get("job")?.to().ok()?,
        })
    }

    /// About what it takes in a message.
    pub fn size(&self) -> usize {
        self.fields.values().chain(self.job.values()).map(size).sum()
    }
}

fn is_deeper(value: &Value, depth: usize) -> bool {
    let inner = |it| depth == 0 || is_deeper(it, depth - 1);
    match value {
        Value::Map(map) => map.values().any(inner),
        _ => value.as_list().is_some_and(|items| items.iter().any(inner)),
    }
}

pub fn size(value: &Value) -> usize {
    9 + match value {
        Value::Str(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::Map(map) => map.iter().map(|(key, value)| size(key) + size(value)).sum(),
        _ => value.as_list().map_or(0, |items| items.iter().map(size).sum()),
    }
}

/// The request that carries these answers, grouped by job.
pub fn request(syndic: &str, answers: &[Answer]) -> Request {
    let mut by_job = BTreeMap::<&Jid, Vec<&Answer>>::new();
    answers.iter().for_each(|answer| by_job.entry(&answer.jid).or_default().push(answer));
    let load = |(jid, answers): (&Jid, Vec<&Answer>)| {
        map! {
            "id" => syndic,
            "jid" => jid,
            "fun" => answers[0].fields.get("fun"),
            "load" => &answers[0].job,
            "return" => answers.iter().map(|it| (&it.minion, &it.fields)).collect::<Map>(),
        }
    };
    Request::SyndicReturn { load: by_job.into_iter().map(load).collect() }
}

#[cfg(test)]
pub(crate) mod tests {
    use value::list;

    use super::*;

    pub fn answer(jid: &str, minion: &str, value: impl Into<Value>) -> Answer {
        let fields = map! { "cmd" => "_return", "fun" => "f.g", "return" => value.into() };
        Answer::new(Jid::new(jid).unwrap(), MinionId::new(minion).unwrap(), fields, Map::new())
    }

    #[test]
    fn answers_travel_grouped_by_job() {
        let request =
            request("s", &[answer("1", "a", 1), answer("2", "a", 2), answer("1", "b", 3)]);
        let loads = request.to_load().remove("load").unwrap();
        assert_eq!(
            loads.as_list().unwrap()[0].to_string(),
            "{'id': 's', 'jid': '1', 'fun': 'f.g', 'load': {}, 'return': \
             {'a': {'fun': 'f.g', 'return': 1}, 'b': {'fun': 'f.g', 'return': 3}}}"
        );
        assert_eq!(loads.as_list().unwrap().len(), 2);
    }

    #[test]
    fn a_result_too_deep_to_carry_becomes_a_failure() {
        let deep = (0..195).fold(Value::Null, |inner, _| list![inner]);
        assert_eq!(answer("1", "a", deep).fields.get("retcode"), Some(&1.into()));
    }
}
