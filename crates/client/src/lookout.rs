//! Waits for the syndics that may have minions for a job which the master could not name. Ours say
//! when they have named them all. Salt's do not, so for those all of `syndic_wait` passes.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use value::{Map, Value};

#[derive(Default)]
pub struct Lookout {
    /// Paths, such as `europe/paris`.
    awaited: BTreeSet<String>,
    /// A syndic far down may be heard before the one between has named it.
    heard: HashSet<String>,
    until: Option<Instant>,
}

impl Lookout {
    pub fn new(syndics: Vec<String>, until: Instant) -> Self {
        Self { awaited: syndics.into_iter().collect(), heard: HashSet::new(), until: Some(until) }
    }

    pub fn is_posted(&self) -> bool {
        self.until.is_some()
    }

    /// Takes the data of a `below` event, and gives the minions that it names.
    pub fn hear(&mut self, receipt: &Map) -> Vec<String> {
        let names = |field| Value::from(receipt.get(field)).to::<Vec<String>>().unwrap_or_default();
        self.heard.extend(receipt.get_str("from").map(String::from));
        self.awaited.extend(names("syndics"));
        self.awaited.retain(|path| !self.heard.contains(path));
        names("minions")
    }

    /// `None` when no syndic is waited for.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        self.until.filter(|until| !self.awaited.is_empty() && *until > now)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use value::map;

    use super::*;

    #[test]
    fn it_waits_until_every_tier_has_spoken_or_the_time_is_up() {
        let now = Instant::now();
        let until = now + Duration::from_secs(5);
        let mut lookout = Lookout::new(vec!["a".into()], until);
        assert_eq!(lookout.hear(&map! { "from" => "a/b", "minions" => vec!["m"] }), ["m"]);
        lookout.hear(&map! { "from" => "a", "syndics" => vec!["a/b", "a/c"] });
        assert_eq!((lookout.deadline(now), lookout.deadline(until)), (Some(until), None));
        lookout.hear(&map! { "from" => "a/c" });
        assert_eq!(lookout.deadline(now), None);
    }
}
