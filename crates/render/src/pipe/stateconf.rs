//! The `stateconf` renderer: ids that are local to a file, a goal state, and parameters that an
//! including file can set.

use std::sync::Arc;

use api::{Context, Document, Result, Template, bail};
use parking_lot::Mutex;
use pattern::Regex;
use value::{Map, Value, list, map};

use super::{Pipe, Stage};
use crate::source::{Source, folder_of};

/// What comes before it is rendered first, to give the rest its parameters.
const END_MARKER: &str = r"#\s*-+\s*end of state config\s*-+";
const USAGE: &str = "Usage: #!stateconf [-GoSp] [<data_renderer> . <template_renderer>]";
const REQUISITES: &[&str] = &["require", "watch", "use", "listen", "onchanges", "onfail"];

/// The `stateconf.set` arguments of the job's files so far, by state id.
#[derive(Default)]
struct Parameters {
    declared: Mutex<Map>,
    extended: Mutex<Map>,
}

pub(super) fn render(pipe: &Pipe<'_>, stage: Stage, words: &str) -> Result<Stage> {
    let (flags, renderers): (Vec<_>, Vec<_>) =
        words.split_whitespace().partition(|it| it.starts_with('-'));
    let (flags, sls) = (flags.concat(), pipe.template.sls.unwrap_or_default());
    let renderers = match renderers[..] {
        _ if flags.contains(|flag| !"-Gosp".contains(flag)) => bail!("{USAGE}"),
        [] => ["jinja", "yaml"],
        [data, ".", template] if ![data, template].contains(&"stateconf") => [template, data],
        _ => bail!("{USAGE}"),
    };
    let file = File { sls, saltenv: pipe.template.saltenv, parameters: pipe.cx.job().shared() };
    if flags.contains('p') {
        return file.rewrite(pipe.document(stage)?, &flags).map(Stage::Data);
    }
    let source = pipe.as_source(stage)?;
    if let Some(marker) = Regex::new(END_MARKER)?.search(&source.text)? {
        let head = Arc::new(Source::new(&source.name, &source.text[..marker.start()]));
        file.rewrite(file.render(pipe, head, renderers)?, "G")?;
    }
    file.rewrite(file.render(pipe, source, renderers)?, &flags).map(Stage::Data)
}

struct File<'a> {
    sls: &'a str,
    saltenv: &'a str,
    parameters: Arc<Parameters>,
}

impl File<'_> {
    fn render(
        &self,
        pipe: &Pipe<'_>,
        source: Arc<Source>,
        renderers: [&str; 2],
    ) -> Result<Document> {
        let path = self.sls.replace('.', "/");
        let folder = if self.sls.contains('.') { folder_of(&path) } else { &path };
        let mut context = pipe.template.context.clone();
        context.insert("sls_dir", if folder.is_empty() { "." } else { folder });
        for (id, parameters) in &*self.parameters.declared.lock() {
            let (id, own) = (id.to_string(), format!("{}::", self.sls));
            context.insert(id.strip_prefix(&own).unwrap_or(&id), parameters);
        }
        let template = Template { context, ..pipe.template.clone() };
        let pipe = Pipe { template: &template, source, renderer: pipe.renderer, cx: pipe.cx };
        pipe.document(pipe.through(renderers)?)
    }

    fn rewrite(&self, document: Document, flags: &str) -> Result<Document> {
        let mut high: Map =
            document.value.to().context(|| "stateconf needs a dictionary of states")?;
        for (id, body) in high.iter_mut() {
            match (id.as_str(), &*body) {
                (Some("include" | "exclude"), _) => self.resolve_files(id, body)?,
                (_, Value::Str(function)) => *body = map! { function.clone() => list![] }.into(),
                _ => {}
            }
        }
        add_generated(&mut high, flags)?;
        if let Some(Value::Map(extensions)) = high.get_mut("extend") {
            self.qualify_ids(extensions)?;
            remember(extensions, &mut self.parameters.extended.lock(), &Map::new());
        }
        self.qualify_ids(&mut high)?;
        let extended = self.parameters.extended.lock().clone();
        remember(&high, &mut self.parameters.declared.lock(), &extended);
        Ok(Document { value: high.into(), ..document })
    }

    fn resolve_files(&self, keyword: &Value, files: &mut Value) -> Result<()> {
        for file in files.as_list_mut().into_iter().flatten() {
            let (key, name) = match file.as_map().and_then(|entry| entry.get_index(0)) {
                Some((key, name)) => (key.clone(), name.to_string()),
                None => (self.saltenv.into(), file.to_string()),
            };
            if name.starts_with('.') && (*keyword == "include" || key == "sls") {
                *file = map! { key => absolute(&name, self.sls)? }.into();
            }
        }
        Ok(())
    }

    /// `.id` becomes `sls::id`, and `.other::id` is in a file beside this one.
    fn qualified(&self, id: &Value) -> Result<Option<String>> {
        let Some(id) = id.as_str().filter(|id| id.starts_with('.')) else { return Ok(None) };
        if id.contains("::") {
            return absolute(id, self.sls).map(Some);
        }
        let path = absolute(id, &format!("{}.", self.sls))?;
        Ok(Some(path.rsplit_once('.').map_or(path.clone(), |(file, id)| format!("{file}::{id}"))))
    }

    fn qualify_ids(&self, high: &mut Map) -> Result<()> {
        for (_, _, args) in declarations(high) {
            for target in requisite_targets(args) {
                *target = self.qualified(target)?.map_or_else(|| target.clone(), Value::from);
            }
        }
        // As in Salt, renamed states move to the end.
        for (id, mut body) in high.clone() {
            let Some(new_id) = self.qualified(&id)? else { continue };
            let states = body.as_map_mut().into_iter().flat_map(Map::iter_mut);
            for (_, args) in states.filter(|(state, _)| module_of(state) != "stateconf") {
                let unnamed = args
                    .as_list_mut()
                    .filter(|args| args.iter().all(|it| it.get("name").is_none()));
                unnamed.into_iter().for_each(|args| {
                    args.insert(0, map! { "name" => &id.to_string()[1..] }.into())
                });
            }
            high.remove(&id);
            if high.insert(&new_id, body).is_some() {
                bail!("Can't rename state id({id}) into {new_id}, which already exists");
            }
        }
        Ok(())
    }
}

fn absolute(relative: &str, sls: &str) -> Result<String> {
    let (name, parts) = (relative.trim_start_matches('.'), Vec::from_iter(sls.split('.')));
    let kept = parts.len().checked_sub(relative.len() - name.len());
    let kept = kept.context(|| "Attempted relative include goes beyond top level package")?;
    Ok([&parts[..kept], &[name]].concat().join("."))
}

fn module_of(state: &Value) -> &str {
    state.as_str().and_then(|state| state.split('.').next()).unwrap_or_default()
}

/// Each state's id, its module and function, and its arguments.
fn declarations(high: &mut Map) -> impl Iterator<Item = (&Value, &Value, &mut Vec<Value>)> {
    let states = high.iter_mut().filter(|(id, _)| **id != "extend");
    states.filter_map(|(id, body)| Some((id, body.as_map_mut()?))).flat_map(|(id, body)| {
        body.iter_mut().filter_map(move |(state, args)| Some((id, state, args.as_list_mut()?)))
    })
}

fn entries(items: &mut [Value]) -> impl Iterator<Item = (&Value, &mut Value)> {
    items.iter_mut().filter_map(Value::as_map_mut).flat_map(Map::iter_mut)
}

fn requisite_targets(args: &mut [Value]) -> impl Iterator<Item = &mut Value> {
    let is_requisite =
        |name: &Value| REQUISITES.contains(&name.to_string().trim_end_matches("_in"));
    let lists = entries(args)
        .filter_map(move |(name, list)| list.as_list_mut().filter(|_| is_requisite(name)));
    lists.flat_map(|list| entries(list)).map(|(_, target)| target)
}

/// `-o` chains the states, `-s` adds one before the first, and `-G` leaves out the goal.
fn add_generated(high: &mut Map, flags: &str) -> Result<()> {
    let mut all: Vec<Value> = Vec::new();
    for (id, state, args) in declarations(high) {
        if let Some(previous) = all.last().filter(|_| flags.contains('o')) {
            let required = entries(args)
                .find(|(name, _)| **name == "require")
                .and_then(|it| it.1.as_list_mut());
            match required {
                Some(required) => required.insert(0, previous.clone()),
                None => args.push(map! { "require" => list![previous] }.into()),
            }
        }
        all.push(map! { module_of(state) => id }.into());
    }
    let mut add = |id: &str, requisite: &str, targets: Value| {
        let body = map! { "stateconf.set" => list![map! { requisite => targets }] };
        match high.insert(id, body) {
            Some(_) => bail!("Can't generate the state {id}: the same state id already exists"),
            None => Ok(()),
        }
    };
    if let Some(first) = all.first().filter(|_| flags.contains('s')) {
        add(".start", "require_in", list![first])?;
        all.push(map! { "stateconf" => ".start" }.into());
    }
    if flags.contains('G') { Ok(()) } else { add(".goal", "require", all.into()) }
}

/// Adds the arguments of `stateconf` states to `known`, with `overrides` on top.
fn remember(high: &Map, known: &mut Map, overrides: &Map) {
    for (id, state, args) in declarations(&mut high.clone()) {
        if module_of(state) == "stateconf"
            && let Value::Map(parameters) = known.get_or_insert(id, Map::new())
        {
            let extension = overrides.get(id).and_then(Value::as_map);
            parameters.extend(args.iter().filter_map(Value::as_map).chain(extension).flatten());
        }
    }
}
