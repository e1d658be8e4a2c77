//! The requisite graph of a run, and the order that follows from it.

mod cycle;
mod dependents;
mod dot;
mod order;
mod outline;
mod remote;
mod targets;

use smallvec::SmallVec;
use value::Value;

use crate::high::entry;
use crate::{Chunk, Problems, Requisite};
use dependents::Dependents;
pub use remote::{Remote, RemoteId};
pub(crate) use targets::{Found, Targets};

/// An index into [`Graph::chunks`].
pub type ChunkId = usize;
/// An index into [`Graph::nodes`]. A chunk's own node has the chunk's index.
pub type NodeId = usize;

pub struct Graph {
    /// In the order of their declarations.
    pub chunks: Vec<Chunk>,
    pub nodes: Vec<Node>,
    /// Every node, each after those that it needs.
    pub order: Vec<NodeId>,
    /// The states on other minions that any node needs.
    pub remotes: Vec<Remote>,
    /// For each chunk that a `prereq` names, the node of its dry run.
    previews: Vec<Option<NodeId>>,
}

pub struct Node {
    pub chunk: ChunkId,
    /// The dry run that tells a `prereq` whether the chunk is going to change anything.
    pub is_preview: bool,
    pub needs: Vec<(NodeId, Requisite)>,
    pub remotes: Vec<(RemoteId, Requisite)>,
    pub(crate) dependents: Dependents,
}

impl Node {
    fn new(chunk: ChunkId, is_preview: bool) -> Self {
        Self {
            chunk,
            is_preview,
            needs: Vec::new(),
            remotes: Vec::new(),
            dependents: Dependents::default(),
        }
    }
}

impl Graph {
    /// Links and orders the chunks. Requisites whose keyword is in `disabled` count for nothing.
    pub fn new(chunks: Vec<Chunk>, disabled: &[String], problems: &mut Problems) -> Self {
        let nodes = (0..chunks.len()).map(|chunk| Node::new(chunk, false)).collect();
        let previews = vec![None; chunks.len()];
        let mut graph =
            Self { chunks: Vec::new(), nodes, order: Vec::new(), remotes: Vec::new(), previews };
        let mut targets = Targets::new(&chunks);
        let is_disabled = |kind: &Requisite| disabled.iter().any(|it| it == kind.keyword());
        let kinds: Vec<_> = Requisite::ALL.into_iter().filter(|it| !is_disabled(it)).collect();
        let skips_remotes = disabled.iter().any(|it| it == "remote");
        for (id, chunk) in chunks.iter().enumerate() {
            for (kind, listed) in requisites(chunk, &kinds) {
                for written in listed {
                    for target in resolve(&mut targets, chunk, kind, written, problems) {
                        graph.link(id, kind, target);
                    }
                    if !skips_remotes {
                        graph.link_remote((id, chunk), kind, written, problems);
                    }
                }
            }
        }
        graph.chunks = chunks;
        graph.share_remotes_with_previews();
        graph.mark_prereqs();
        graph.order = order::sort(&mut graph.chunks, &graph.nodes);
        if graph.order.len() < graph.nodes.len() {
            cycle::report(&graph, problems);
        }
        graph
    }

    /// The chunks in run order. As in Salt, one that is previewed is there twice.
    pub fn to_value(&self) -> Value {
        self.order.iter().map(|&node| &self.chunks[self.nodes[node].chunk].low).collect()
    }

    /// The node of a chunk's dry run, if a `prereq` names the chunk.
    pub fn preview(&self, chunk: ChunkId) -> Option<NodeId> {
        self.previews[chunk]
    }

    /// Narrows the run to the chunks with this ID and all that they need.
    pub fn keep_only(&mut self, id: &str) {
        let wanted = |node: &&NodeId| self.chunks.get(**node).is_some_and(|it| *it.id == *id);
        let mut path: Vec<_> = self.order.iter().filter(wanted).rev().map(|&it| (it, 0)).collect();
        let mut placed = vec![false; self.nodes.len()];
        self.order.clear();
        while let Some((node, next)) = path.pop() {
            match self.nodes[node].needs.get(next) {
                _ if placed[node] => {}
                Some(&(need, _)) => path.extend([(node, next + 1), (need, 0)]),
                None => {
                    placed[node] = true;
                    self.order.push(node);
                }
            }
        }
    }

    fn link(&mut self, chunk: ChunkId, kind: Requisite, target: ChunkId) {
        // A `prereq` waits for its target's dry run, and the target then waits for it.
        let need = if kind == Requisite::Prereq { self.preview_of(target) } else { target };
        if kind == Requisite::Prereq {
            self.add_edge(need, chunk, kind);
            self.add_edge(chunk, target, Requisite::Require);
        }
        if let Some(own_preview) = self.previews[chunk] {
            self.add_edge(need, own_preview, kind);
        }
        self.add_edge(need, chunk, kind);
    }

    fn preview_of(&mut self, chunk: ChunkId) -> NodeId {
        if let Some(preview) = self.previews[chunk] {
            return preview;
        }
        let preview = self.nodes.len();
        self.nodes.push(Node::new(chunk, true));
        self.previews[chunk] = Some(preview);
        for (need, kind) in self.nodes[chunk].needs.clone() {
            if kind != Requisite::Prereq {
                self.add_edge(need, preview, kind);
            }
        }
        preview
    }

    fn add_edge(&mut self, need: NodeId, dependent: NodeId, kind: Requisite) {
        if self.nodes[need].dependents.add(dependent, kind) {
            self.nodes[dependent].needs.push((need, kind));
        }
    }

    fn mark_prereqs(&mut self) {
        for (id, chunk) in self.chunks.iter_mut().enumerate() {
            if self.nodes[id].needs.iter().any(|(_, kind)| *kind == Requisite::Prereq) {
                chunk.low.insert("__prerequiring__", true);
            }
            if self.previews[id].is_some() {
                chunk.low.insert("__prereq__", true);
            }
        }
    }
}

/// The lists that a chunk has of these kinds, in their order.
fn requisites<'a>(
    chunk: &'a Chunk,
    kinds: &[Requisite],
) -> SmallVec<[(Requisite, &'a [Value]); 4]> {
    let list = |(name, listed): (&Value, &'a Value)| {
        let listed = listed.as_list()?;
        Some((Requisite::named(name.as_str()?).filter(|kind| kinds.contains(kind))?, listed))
    };
    let mut lists: SmallVec<_> = chunk.low.iter().filter_map(list).collect();
    lists.sort_by_key(|(kind, _): &(Requisite, _)| kinds.iter().position(|it| it == kind));
    lists
}

/// The chunks that one entry of a requisite list names.
fn resolve(
    targets: &mut Targets<'_>,
    chunk: &Chunk,
    kind: Requisite,
    written: &Value,
    problems: &mut Problems,
) -> Found {
    let (module, name) = entry(written).unwrap_or(("id", written));
    let module = module.split('.').next().unwrap_or_default();
    let keyword = kind.keyword();
    let owner = || format!("in state [{}] in SLS [{}]", chunk.name(), chunk.sls());
    match name {
        Value::Str(name) => targets.find(module, name).unwrap_or_else(|| {
            let message = format!(
                "Referenced state does not exist for requisite [{keyword}: ({module}: {name})] {}",
                owner()
            );
            problems.dangling(name, message, |error| {
                targets.advise(error.at(chunk.origin.item(written)), module, name)
            });
            Found::new()
        }),
        Value::Bool(_) | Value::Int(_) | Value::Float(_) if written.as_map().is_some() => {
            let message = format!(
                "Requisite [{keyword}: {module}] {} must have a string as the value",
                owner()
            );
            problems.error(message, |error| error.at(chunk.origin.item(written)));
            Found::new()
        }
        // It is remote, nothing was named, or the check of shapes has refused it already.
        _ => Found::new(),
    }
}
