//! Renders pillar files, and merges them with what they include.

use std::collections::HashMap;

use api::{Diagnostic, Document, Location, Result, Template};
use pattern::glob;
use sls::{MAX_INCLUDE_DEPTH, SlsFile};
use value::{Map, Value, list, map};

use crate::Compilation;
use crate::top::Assignment;

/// Files that each include the next one twice would otherwise take exponential time.
const MAX_REPEATS: usize = 10_000;

/// One environment's walk.
struct Walk<'a> {
    assignment: &'a Assignment,
    /// Each file's own data, without what it includes. A file that is included again gives this.
    seen: HashMap<String, Map>,
    /// The files whose includes are being loaded.
    open: Vec<String>,
    /// How many times files have been rendered again with other `defaults`.
    repeats: usize,
}

/// One entry of an `include` list.
struct Include {
    name: String,
    /// The path under which the included data goes.
    key: Option<String>,
    /// Variables for its template.
    defaults: Option<Map>,
}

impl Compilation<'_> {
    pub(crate) fn merge_environment(
        &mut self,
        pillar: &mut Map,
        assignment: &Assignment,
    ) -> Result<()> {
        let saltenv = &assignment.saltenv;
        if !assignment.names.is_empty() && !self.index.has_env(saltenv)? {
            let message =
                format!("No matching pillar environment for environment '{saltenv}' found");
            self.errors.plain(Diagnostic::error(message));
            return Ok(());
        }
        let mut walk = Walk { assignment, seen: HashMap::new(), open: Vec::new(), repeats: 0 };
        for pattern in &assignment.names {
            for name in self.index.expand(saltenv, pattern)? {
                let data = self.load(&mut walk, &name, &Map::new(), &|| None)?;
                self.merge(pillar, &data);
            }
        }
        Ok(())
    }

    /// `what` names the file in an error.
    pub(crate) fn render(&mut self, template: Template<'_>, what: &str) -> Option<Document> {
        let template = Template { imports: Some(self.roots.clone()), ..template };
        let rendered = self.cx.render_data(&self.cx.config().render.renderer, &template);
        rendered.map_err(|error| self.errors.rendering(what, error)).ok()
    }

    /// A file's data with all that it includes. `wanted_at` finds the line that names the file.
    fn load(
        &mut self,
        walk: &mut Walk<'_>,
        name: &str,
        variables: &Map,
        wanted_at: &dyn Fn() -> Option<Location>,
    ) -> Result<Map> {
        let saltenv = walk.assignment.saltenv.as_str();
        let Some(file) = SlsFile::find(&**self.roots, saltenv, name)? else {
            return self.missing(walk.assignment, name, wanted_at).map(|()| Map::new());
        };
        let template =
            Template { context: variables.clone(), ..file.template(saltenv, Some(name)) };
        let document = self.render(template, &format!("SLS '{name}'"));
        let Document { value, source } =
            document.unwrap_or(Document { value: Value::Null, source: None });
        let locate = |path: Value| source.as_ref()?.locate(path.as_list()?);
        let mut own = value.as_map().cloned().unwrap_or_default();
        if value.is_truthy() && value.as_map().is_none() {
            self.error(format!("SLS '{name}' does not render to a dictionary"), locate(list![]));
        }
        let includes = own.remove("include");
        walk.seen.insert(name.into(), own.clone());
        let Some(includes) = includes else { return Ok(own) };
        let Some(includes) = includes
            .as_list()
            .and_then(|it| it.iter().map(Include::parse).collect::<Option<Vec<_>>>())
        else {
            let message = format!("Include Declaration in SLS '{name}' is not formed as a list");
            self.error(message, locate(list!["include"]));
            return Ok(own);
        };
        walk.open.push(name.into());
        let mut layers = Vec::new();
        for (position, include) in includes.iter().enumerate() {
            let names = self.included_names(saltenv, &include.name, name, &file)?;
            let at = || locate(list!["include", position]);
            for name in names {
                layers.push(self.include(walk, &name, include, variables, &at)?);
            }
        }
        walk.open.pop();
        Ok(self.stack(own, layers))
    }

    fn include(
        &mut self,
        walk: &mut Walk<'_>,
        name: &str,
        include: &Include,
        inherited: &Map,
        at: &dyn Fn() -> Option<Location>,
    ) -> Result<Map> {
        let renders_anew = include.defaults.is_some() && !walk.open.iter().any(|open| open == name);
        walk.repeats += usize::from(renders_anew && walk.seen.contains_key(name));
        if walk.repeats > MAX_REPEATS {
            api::bail!(
                "Pillar files such as '{name}' are included again more than {MAX_REPEATS} times"
            );
        }
        let data = match walk.seen.get(name) {
            Some(own) if !renders_anew => own.clone(),
            _ if walk.open.len() > MAX_INCLUDE_DEPTH => {
                self.error(
                    format!(
                        "Includes are nested more than {MAX_INCLUDE_DEPTH} deep at SLS '{name}'"
                    ),
                    at(),
                );
                Map::new()
            }
            _ => self.load(walk, name, include.defaults.as_ref().unwrap_or(inherited), at)?,
        };
        let keys = include.key.iter().filter(|_| !data.is_empty()).flat_map(|key| key.rsplit(':'));
        Ok(keys.fold(data.clone(), |data, key| map! { key => data }))
    }

    /// As in Salt, a relative name that is not beside the file may be at the top of the tree.
    fn included_names(
        &mut self,
        saltenv: &str,
        written: &str,
        from: &str,
        file: &SlsFile,
    ) -> Result<Vec<String>> {
        let written = written.replace('/', ".");
        let mut name = sls::absolute(&written, from, file.is_init()).unwrap_or(written.clone());
        if name != written
            && !glob::has_magic(&name)
            && SlsFile::find(&**self.roots, saltenv, &name)?.is_none()
        {
            let at_top = written.trim_start_matches('.');
            if SlsFile::find(&**self.roots, saltenv, at_top)?.is_some() {
                name = at_top.into();
            }
        }
        self.index.expand(saltenv, &name)
    }

    fn stack(&self, own: Map, included: Vec<Map>) -> Map {
        let mut layers: Vec<_> = included.into_iter().filter(|layer| !layer.is_empty()).collect();
        let own_first = self.cx.config().pillar.pillar_includes_override_sls;
        layers.insert(if own_first { 0 } else { layers.len() }, own);
        let merged = layers.into_iter().reduce(|mut merged, layer| {
            self.merge(&mut merged, &layer);
            merged
        });
        merged.unwrap_or_default()
    }

    fn missing(
        &mut self,
        assignment: &Assignment,
        name: &str,
        at: &dyn Fn() -> Option<Location>,
    ) -> Result<()> {
        let saltenv = &assignment.saltenv;
        if !assignment.optional.contains(name) {
            let message = format!(
                "Specified SLS '{name}' in environment '{saltenv}' is not available on the salt master"
            );
            let known = self.index.names(saltenv)?;
            self.errors.plain(Diagnostic::error(message).at(at()).suggesting(name, known));
        }
        Ok(())
    }

    fn error(&mut self, message: String, location: Option<Location>) {
        self.errors.plain(Diagnostic::error(message).at(location));
    }
}

impl Include {
    fn parse(entry: &Value) -> Option<Self> {
        let Some(entry) = entry.as_map() else {
            return Some(Self { name: entry.to().ok()?, key: None, defaults: None });
        };
        let (name, options) = entry.get_index(0)?;
        let key = options.get("key").filter(|key| key.is_truthy()).map(Value::to_string);
        let defaults = options.get("defaults").map(Value::to).transpose().ok()?;
        Some(Self { name: name.to().ok()?, key, defaults })
    }
}
