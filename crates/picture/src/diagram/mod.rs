//! The requisite graph of one run, or of several minions' runs joined by their `remote` requisites.

mod formats;
#[cfg(test)]
mod tests;

use api::{Outline, Outlined};
use indexmap::{IndexMap, IndexSet};
use value::Value;

use crate::some_of;

/// Gives the minions that a target and its type match.
pub type Resolver<'a> = &'a dyn Fn(&Value, &str) -> Vec<String>;

#[derive(Default)]
pub struct Diagram {
    /// The heading of each set of minions that have the same states. One run alone has none.
    groups: Vec<String>,
    nodes: Vec<Node>,
    edges: IndexSet<Edge>,
}

struct Node {
    id: String,
    detail: String,
    /// `None` for a state that a `remote` names and that is not among those drawn.
    group: Option<usize>,
}

#[derive(PartialEq, Eq, Hash)]
struct Edge {
    need: usize,
    dependent: usize,
    keyword: String,
    is_remote: bool,
}

/// A `remote` requisite as it was written.
struct Remote<'a> {
    keyword: &'a str,
    tgt: &'a Value,
    tgt_type: &'a str,
    id: String,
}

/// Minions whose runs differ in no ID, function or requisite.
struct Alike<'a> {
    minions: Vec<&'a str>,
    outlines: Vec<&'a Outline>,
    /// The node of their first state.
    offset: usize,
}

impl Diagram {
    /// One run, with what it wants of other minions as nodes outside it.
    pub fn of(outline: &Outline) -> Self {
        let alone = [(String::new(), outline.clone())];
        Self { groups: Vec::new(), ..Self::joined(&alone, &|_, _| Vec::new()) }
    }

    pub fn joined(runs: &[(String, Outline)], resolve: Resolver<'_>) -> Self {
        let mut groups = IndexMap::<_, Alike<'_>>::new();
        for (minion, outline) in runs {
            let fresh = || Alike { minions: Vec::new(), outlines: Vec::new(), offset: 0 };
            let group = groups.entry(shape(outline)).or_insert_with(fresh);
            group.minions.push(minion);
            group.outlines.push(outline);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        let mut diagram = Self::default();
        groups.iter_mut().for_each(|group| diagram.add(group));
        for group in &groups {
            for (place, state) in group.outlines[0].0.iter().enumerate() {
                for remote in remotes(state) {
                    diagram.link(&remote, group.offset + place, &groups, resolve);
                }
            }
        }
        diagram
    }

    fn add(&mut self, group: &mut Alike<'_>) {
        group.offset = self.nodes.len();
        for (place, state) in group.outlines[0].0.iter().enumerate() {
            let own = detail(state);
            let is_shared = group.outlines.iter().all(|it| detail(&it.0[place]) == own);
            let detail = if is_shared { own } else { state.function() };
            let (id, group_number) = (state.text("__id__"), Some(self.groups.len()));
            self.nodes.push(Node { id, detail, group: group_number });
            self.edges.extend(state.needs.iter().map(|(need, keyword)| Edge {
                need: group.offset + need,
                dependent: group.offset + place,
                keyword: keyword.clone(),
                is_remote: false,
            }));
        }
        self.groups.push(some_of(&group.minions, 4));
    }

    fn link(
        &mut self,
        remote: &Remote<'_>,
        dependent: usize,
        groups: &[Alike<'_>],
        resolve: Resolver<'_>,
    ) {
        let matched: IndexSet<_> = resolve(remote.tgt, remote.tgt_type).into_iter().collect();
        let mut needs = Vec::new();
        for group in groups.iter().filter(|it| it.minions.iter().any(|it| matched.contains(*it))) {
            let states = group.outlines[0].0.iter().enumerate();
            let named = states.filter(|(_, state)| state.text("__id__") == remote.id);
            needs.extend(named.map(|(place, _)| group.offset + place));
        }
        if needs.is_empty() {
            needs.push(self.outsider(remote));
        }
        let edge = |need| Edge { need, dependent, keyword: remote.keyword.into(), is_remote: true };
        self.edges.extend(needs.into_iter().map(edge));
    }

    fn outsider(&mut self, remote: &Remote<'_>) -> usize {
        let detail = format!("on {}", remote.tgt);
        let is_it = |it: &Node| it.group.is_none() && it.id == remote.id && it.detail == detail;
        self.nodes.iter().position(is_it).unwrap_or_else(|| {
            self.nodes.push(Node { id: remote.id.clone(), detail, group: None });
            self.nodes.len() - 1
        })
    }
}

fn shape(outline: &Outline) -> Vec<String> {
    let describe = |it: Remote<'_>| format!("{:?}", (it.keyword, it.tgt, it.tgt_type, it.id));
    let shape = |state: &Outlined| {
        let remotes: Vec<_> = remotes(state).map(describe).collect();
        format!("{:?}", (state.text("__id__"), state.function(), &state.needs, remotes))
    };
    outline.0.iter().map(shape).collect()
}

fn remotes(state: &Outlined) -> impl Iterator<Item = Remote<'_>> {
    let is_requisite = |keyword: &str| {
        matches!(keyword.split('_').next(), Some("require" | "watch" | "onchanges" | "onfail"))
    };
    let lists =
        state.low.iter().filter_map(|(name, items)| Some((name.as_str()?, items.as_list()?)));
    lists.filter(move |(keyword, _)| is_requisite(keyword)).flat_map(|(keyword, items)| {
        items.iter().filter_map(move |item| {
            let written = item.get("remote")?;
            let tgt_type = written.get("tgt_type").and_then(Value::as_str).unwrap_or("glob");
            let (tgt, id) = (written.get("tgt")?, written.get("id")?.to_string());
            Some(Remote { keyword, tgt, tgt_type, id })
        })
    })
}

/// The function and the name, and of a step what it does where.
fn detail(state: &Outlined) -> String {
    let mut words = vec![state.function()];
    let is_secret = state.low.get("no_log").is_some_and(Value::is_truthy);
    words.extend(Some(state.text("name")).filter(|it| *it != state.text("__id__") && !is_secret));
    if state.text("state") == "salt" {
        let names = |it: &Value| it.to::<Vec<String>>().map_or(it.to_string(), |it| it.join(", "));
        words.extend(state.low.get("sls").map(names));
        words.extend(state.low.get("tgt").map(|tgt| format!("on {}", names(tgt))));
        words.extend(state.low.get("batch").map(|size| format!("({size} at a time)")));
    }
    let detail = words.join(" ");
    match detail.char_indices().nth(72) {
        Some((cut, _)) => format!("{}…", &detail[..cut]),
        None => detail,
    }
}
