//! `remote` targets: edges to states on other minions.

use std::fmt;
use std::time::Duration;

use rendezvous::Question;
use target::Target;
use value::{Map, Value};

use super::{ChunkId, Graph};
use crate::high::entry;
use crate::{Chunk, Problems, Requisite};

/// An index into [`Graph::remotes`].
pub type RemoteId = usize;

const KEYS: [&str; 4] = ["tgt", "tgt_type", "id", "timeout"];

#[derive(Debug, Clone, PartialEq)]
pub struct Remote {
    pub question: Question,
    pub timeout: Option<Duration>,
}

impl fmt::Display for Remote {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.question.tgt, self.question.id)
    }
}

impl Remote {
    /// Its fields, if this entry of a requisite list is one. `remote: name` still names a state of
    /// a custom module called `remote`.
    pub(crate) fn written(item: &Value) -> Option<&Map> {
        let is_single = item.as_map()?.len() == 1;
        entry(item).filter(|(module, _)| is_single && *module == "remote")?.1.as_map()
    }

    pub(crate) fn fits_under(keyword: &str) -> bool {
        let plain = keyword.strip_suffix("_any").unwrap_or(keyword);
        matches!(plain, "require" | "watch" | "onchanges" | "onfail")
    }

    fn parse(fields: &Map) -> Result<Self, String> {
        if let Some(key) = fields.keys().map(Value::to_string).find(|it| !KEYS.contains(&&**it)) {
            return Err(format!("it has no key '{key}', only {}", KEYS.join(", ")));
        }
        let given = |key| fields.get(key).filter(|it| !it.is_null());
        let needed = |key| given(key).ok_or_else(|| format!("it needs '{key}'"));
        let text = |key, it: &Value| it.to::<String>().map_err(|error| format!("'{key}': {error}"));
        let tgt_type = given("tgt_type").map_or(Ok("glob".into()), |it| text("tgt_type", it))?;
        let tgt = needed("tgt")?;
        match Target::parse(tgt, &tgt_type, &target::Options { delimiter: None, nodegroups: None })
        {
            // Only the master knows its node groups.
            Ok(_) | Err(target::Error::UnknownNodegroup(_)) => {}
            Err(error) => return Err(error.to_string()),
        }
        let words = tgt.as_list().unwrap_or(std::slice::from_ref(tgt)).iter().map(Value::to_string);
        let tgt = words.collect::<Vec<_>>().join(if tgt_type == "list" { "," } else { " " });
        let timeout = given("timeout").map(Value::to).transpose();
        Ok(Self {
            question: Question { tgt, tgt_type, id: text("id", needed("id")?)? },
            timeout: timeout.map_err(|error| format!("'timeout': {error}"))?,
        })
    }
}

impl Graph {
    /// Adds the edge that `written` is, if it is a remote one.
    pub(super) fn link_remote(
        &mut self,
        (id, chunk): (ChunkId, &Chunk),
        kind: Requisite,
        written: &Value,
        problems: &mut Problems,
    ) {
        let Some(fields) = Remote::written(written) else { return };
        match Remote::parse(fields) {
            // The check of shapes has refused it already.
            _ if !Remote::fits_under(kind.keyword()) => {}
            Ok(remote) => {
                let known = self.remotes.iter().position(|it| *it == remote);
                let edge = (known.unwrap_or(self.remotes.len()), kind);
                self.remotes.extend(known.is_none().then_some(remote));
                if !self.nodes[id].remotes.contains(&edge) {
                    self.nodes[id].remotes.push(edge);
                }
            }
            Err(mistake) => {
                let (id, sls) = (&chunk.id, chunk.sls());
                let message =
                    format!("Invalid remote requisite in state '{id}' in SLS '{sls}': {mistake}");
                problems.error(message, |error| error.at(chunk.origin.item(written)));
            }
        }
    }

    /// A state's dry run for a `prereq` has the state's own requisites.
    pub(super) fn share_remotes_with_previews(&mut self) {
        for preview in self.previews.iter().flatten().copied() {
            self.nodes[preview].remotes = self.nodes[self.nodes[preview].chunk].remotes.clone();
        }
    }

    /// The remote requisites of the run, each with the chunk that comes to it first.
    pub(crate) fn first_waits(&self) -> Vec<(RemoteId, ChunkId, Requisite)> {
        let mut seen = vec![false; self.remotes.len()];
        let nodes = self.order.iter().map(|&node| &self.nodes[node]);
        let edges = nodes.flat_map(|it| it.remotes.iter().map(|&(id, kind)| (id, it.chunk, kind)));
        edges.filter(|(id, ..)| !std::mem::replace(&mut seen[*id], true)).collect()
    }
}
