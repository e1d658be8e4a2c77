//! Chunks: one call of one state function each, as `state.show_lowstate` prints them.

use std::sync::Arc;

use api::{Args, Kind, Location, Lookup, Probe, Signature};
use foldhash::HashSet;
use indexmap::IndexMap;
use pattern::glob;
use value::{Map, Value, shared};

use crate::high::{Block, Declaration};
use crate::origin::Origin;
use crate::{High, Problems, keywords};

/// Salt's modules in which `watch` does more than `require`.
const WATCHING_MODULES: &[&str] =
    &["cmd", "docker_compose", "event", "module", "mount", "pkg", "service", "test"];
/// Those in which it does only on a host with Docker, since Salt loads them nowhere else.
const WATCHING_WITH_DOCKER: &[&str] = &["docker_container", "docker_image"];
/// How many keys a chunk usually has besides its arguments.
const OWN_KEYS: usize = 5;
/// How many chunks get their memory at once, and about how much each takes.
const BATCH: usize = 256;
const BYTES_A_CHUNK: usize = 1 << 10;

#[derive(Clone)]
pub struct Chunk {
    pub module: Arc<str>,
    pub function: Arc<str>,
    pub id: Arc<str>,
    /// Every argument, with the keys that say what it is and where it came from.
    pub low: Map,
    /// Its place under `names`, counted from 1.
    pub(crate) name_order: Option<usize>,
    pub origin: Origin,
}

impl Chunk {
    /// A chunk that comes from no file. `low` may hold anything but the keys that name it.
    pub fn new(module: &str, function: &str, id: &str, mut low: Map) -> Self {
        low.extend([("state", module), ("fun", function), ("__id__", id)]);
        low.get_or_insert("name", id);
        let (module, function, id) = (module.into(), function.into(), id.into());
        Self { module, function, id, low, name_order: None, origin: Origin::default() }
    }

    pub fn name(&self) -> &Value {
        self.low.get("name").unwrap_or(&Value::Null)
    }

    pub fn sls(&self) -> &Value {
        self.low.get("__sls__").unwrap_or(&Value::Null)
    }

    /// Such as `file.managed`.
    pub fn full_function(&self) -> String {
        [&self.module, ".", &self.function].concat()
    }

    /// The key of its result.
    pub fn tag(&self) -> String {
        match self.name().as_str() {
            Some(name) => [&self.module, &self.id, name, &self.function].join("_|-"),
            None => format!("{}_|-{}_|-{}_|-{}", self.module, self.id, self.name(), self.function),
        }
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.low.get(name).map(Value::is_truthy)
    }

    /// The items of a list argument.
    pub fn list(&self, name: &str) -> &[Value] {
        self.low.get(name).and_then(Value::as_list).unwrap_or_default()
    }

    /// The line of the first argument that `complaint` quotes, or else the declaration's.
    pub fn locate_complaint(&self, complaint: &str) -> Option<Location> {
        let quoted = complaint.split('\'').skip(1).step_by(2).find(|it| self.low.contains_key(*it));
        self.origin.argument(quoted.unwrap_or_default())
    }

    /// What the state function is called with: the engine keeps its keywords to itself, unless the
    /// function declares them.
    pub fn arguments(&self, signature: &Signature) -> Args {
        let parameters = signature.parameters();
        let declares =
            |name: &str| parameters.iter().any(|it| it.name == name && it.takes_a_name());
        let passed = |name: &str| !keywords::is_keyword(name) || declares(name);
        let mut arguments = Map::with_capacity(self.low.len());
        arguments.extend(self.low.iter().filter(|(name, _)| name.as_str().is_none_or(passed)));
        arguments.into()
    }
}

/// Whether states of this module react to a change that they watch.
pub fn can_watch(cx: &Probe, module: &str) -> bool {
    let has = |kind, name: &str| matches!(cx.registry().lookup(cx, kind, name), Lookup::Found(_));
    WATCHING_MODULES.contains(&module)
        || (WATCHING_WITH_DOCKER.contains(&module) && has(Kind::Module, "docker.exists"))
        || has(Kind::State, &format!("{module}.mod_watch"))
}

/// Opens `names`, and gives the chunks in the order of their declarations.
pub fn expand(cx: &Probe, high: &High, problems: &mut Problems) -> Vec<Chunk> {
    let mut chunks = Vec::with_capacity(high.declarations.len());
    for (position, (id, declaration)) in high.declarations.iter().enumerate() {
        if position % BATCH == 0 {
            sys::memory::make_ready(BATCH * BYTES_A_CHUNK);
        }
        for block in &declaration.blocks {
            let Some((chunk, names)) = from_block(id, declaration, block) else { continue };
            let first = chunks.len();
            match names.is_empty() {
                true => chunks.push(chunk),
                false => chunks.extend(for_each_name(&chunk, &names, problems)),
            }
            chunks[first..].iter_mut().for_each(|chunk| demote_watch(cx, chunk));
        }
    }
    drop_disabled(cx, &mut chunks);
    chunks
}

fn from_block(id: &Arc<str>, from: &Declaration, block: &Block) -> Option<(Chunk, Vec<Value>)> {
    let function = block.arguments.iter().rev().find_map(|argument| match argument {
        Value::Str(function) => Some(function.clone()),
        _ => None,
    })?;
    let mut low = Map::with_capacity(block.arguments.len() + OWN_KEYS);
    low.extend([(shared!("state"), block.module.clone()), (shared!("name"), id.clone())]);
    low.extend(from.provenance());
    low.insert(shared!("__id__"), id.clone());
    let mut names = Vec::new();
    for (key, value) in block.arguments.iter().filter_map(Value::as_map).flatten() {
        match key.as_str() {
            Some("names") => names.extend(value.as_list().unwrap_or_default()),
            Some("state") => {}
            Some("name") if value.as_str().is_none() => drop(low.insert(key, id.clone())),
            _ => drop(low.insert(key, value)),
        }
    }
    low.insert(shared!("fun"), function.clone());
    // A name with arguments of its own is a map, which hashes poorly; repeats of those are
    // dropped later, by their tags.
    let mut seen = HashSet::default();
    let names = names.into_iter().filter(|name| name.as_str().is_none_or(|it| seen.insert(it)));
    let (module, id, origin) = (block.module.clone(), id.clone(), block.origin.clone());
    Some((Chunk { module, function, id, low, name_order: None, origin }, names.cloned().collect()))
}

/// Of two with one name, the later takes the earlier one's place.
fn for_each_name(shared: &Chunk, names: &[Value], problems: &mut Problems) -> Vec<Chunk> {
    let chunks = names.iter().enumerate().map(|(n, name)| with_name(shared, n, name, problems));
    let by_tag: IndexMap<_, _> = chunks.map(|chunk| (chunk.tag(), chunk)).collect();
    by_tag.into_values().collect()
}

/// One entry of `names`: a name, or a map from a name to arguments of its own.
fn with_name(shared: &Chunk, index: usize, entry: &Value, problems: &mut Problems) -> Chunk {
    let mut chunk = Chunk { name_order: Some(index + 1), ..shared.clone() };
    let Some((name, arguments)) = entry.as_map().and_then(|it| it.get_index(0)) else {
        chunk.low.insert("name", entry);
        return chunk;
    };
    chunk.low.insert("name", name);
    match arguments.to::<Vec<Map>>() {
        Ok(arguments) => chunk.low.extend(arguments.into_iter().flatten()),
        Err(_) => {
            let message = format!(
                "The arguments of '{name}' under 'names' in state '{}' in SLS '{}' need to be \
                 formed as a list",
                chunk.id,
                chunk.sls()
            );
            problems.error(message, |error| error.at(chunk.origin.item(entry)));
        }
    }
    chunk.low.insert("fun", chunk.function.clone());
    chunk
}

fn demote_watch(cx: &Probe, chunk: &mut Chunk) {
    for (watch, require) in [("watch", "require"), ("watch_any", "require_any")] {
        if chunk.low.contains_key(watch) && !can_watch(cx, &chunk.module) {
            let targets: Value = chunk.list(require).iter().chain(chunk.list(watch)).collect();
            chunk.low.remove(watch);
            chunk.low.insert(require, targets);
        }
    }
}

/// Takes out the functions that `state.disable` has switched off.
fn drop_disabled(cx: &Probe, chunks: &mut Vec<Chunk>) {
    for pattern in crate::disabled::list(cx) {
        chunks.retain(|chunk| {
            let function = chunk.full_function();
            let disabled = glob::matches(&pattern, &function);
            if disabled {
                tracing::warn!(
                    "The state function \"{function}\" is currently disabled by \"{pattern}\", to \
                     re-enable, run state.enable {pattern}."
                );
            }
            !disabled
        });
    }
}
