//! Renders SLS files, with all that they include, into high data.

use std::collections::HashSet;
use std::path::Path;

use api::{Diagnostic, Probe, Result, Template};
use sls::{MAX_INCLUDE_DEPTH, SlsFile, SlsIndex, absolute};
use value::{Value, map, shared};

use crate::high::{Sls, entry};
use crate::origin::Place;
use crate::{High, Matches, Problems};

/// How many IDs one run may have.
const MAX_IDS: usize = 1_000_000;
/// Where automatic `order` numbers start, leaving room for those that users write.
const FIRST_ORDER: i64 = 10_000;
/// Memory for loading one file of many states.
const BYTES_A_FILE: usize = 256 << 10;

struct Loader<'a> {
    cx: &'a Probe,
    index: SlsIndex<'a>,
    problems: &'a mut Problems,
    high: High,
    seen: HashSet<(String, String)>,
    /// The SLS names whose includes are being loaded, outermost first.
    including: Vec<Value>,
    next_order: i64,
}

/// Loads the SLS names and globs in `matches`.
pub fn load(cx: &Probe, matches: &Matches, problems: &mut Problems) -> Result<High> {
    let mut loader = Loader::new(cx, problems);
    cx.files().doubt();
    for (saltenv, names) in matches {
        SlsFile::expect(cx.files(), saltenv, names.iter().cloned());
        for name in names {
            loader.load_matching(name, saltenv, None)?;
        }
    }
    Ok(loader.high)
}

/// Loads an SLS that is not on the file server. Its includes are.
pub fn load_text(
    cx: &Probe,
    name: &str,
    path: Option<&Path>,
    text: &[u8],
    problems: &mut Problems,
) -> Result<High> {
    let (saltenv, mut loader) = (cx.saltenv(), Loader::new(cx, problems));
    let template = Template { source: text, name, path, saltenv, ..Template::default() };
    loader.load(name, &template)?;
    Ok(loader.high)
}

impl<'a> Loader<'a> {
    fn new(cx: &'a Probe, problems: &'a mut Problems) -> Self {
        Self {
            cx,
            index: SlsIndex::new(cx.files()),
            problems,
            high: High::default(),
            seen: HashSet::new(),
            including: Vec::new(),
            next_order: FIRST_ORDER,
        }
    }

    /// `include` is where another SLS asked for it.
    fn load_matching(&mut self, glob: &str, saltenv: &str, include: Option<&Place>) -> Result<()> {
        for name in self.index.expand(saltenv, glob)? {
            if !self.seen.insert((saltenv.into(), name.clone())) {
                continue;
            }
            match SlsFile::find(self.cx.files(), saltenv, &name)? {
                Some(file) => self.load(&name, &file.template(saltenv, Some(&name)))?,
                None => self.missing(&name, saltenv, include)?,
            }
        }
        Ok(())
    }

    fn missing(&mut self, name: &str, saltenv: &str, include: Option<&Place>) -> Result<()> {
        if include.is_none() && saltenv != "base" && !self.index.has_env(saltenv)? {
            let message = format!("No matching salt environment for environment '{saltenv}' found");
            self.problems.push(Diagnostic::error(message));
        }
        let message = match include {
            None => format!("No matching sls found for '{name}' in env '{saltenv}'"),
            Some(_) => format!(
                "Specified SLS {name} in saltenv {saltenv} is not available on the salt master or \
                 through a configured fileserver"
            ),
        };
        let known = self.index.names(saltenv)?;
        let detail = |error: Diagnostic| error.at(include.and_then(Place::locate));
        self.problems.error(message, |error| detail(error).suggesting(name, known));
        self.problems.note_unloaded(name, b"");
        Ok(())
    }

    fn load(&mut self, name: &str, template: &Template<'_>) -> Result<()> {
        sys::memory::make_ready(BYTES_A_FILE);
        let Some((mut sls, place)) = self.render(name, template) else { return Ok(()) };
        if !self.including.is_empty() {
            let chain: Value = self.including.iter().rev().collect();
            for (_, declaration) in &mut sls.declarations {
                declaration.included_from = Some(chain.clone());
            }
        }
        let includes = std::mem::take(&mut sls.includes);
        let own = self.high.absorb(sls, self.problems);
        if own.end > MAX_IDS {
            api::bail!("The run has more than {MAX_IDS} IDs once SLS '{name}' is loaded");
        }
        let is_init = template.name.ends_with("/init.sls");
        let included = includes.iter().filter_map(|it| absolute(it.as_str()?, name, is_init));
        SlsFile::expect(self.cx.files(), template.saltenv, included);
        self.including.push(name.into());
        for (index, include) in includes.iter().enumerate() {
            self.include(name, template, include, &place.child("include").child(index))?;
        }
        self.including.pop();
        if self.cx.config().states.state_auto_order {
            self.number(own);
        }
        Ok(())
    }

    fn render(&mut self, name: &str, template: &Template<'_>) -> Option<(Sls, Place)> {
        let saltenv = template.saltenv;
        let cx = self.cx.scoped(|scope| scope.saltenv = Some(saltenv.into()));
        let failures = match cx.render_data(&cx.config().render.renderer, template) {
            Ok(document) => {
                let place = Place::top_of(document.source);
                match document.value {
                    Value::Map(data) => {
                        let sls = Sls::parse((name, saltenv), &data, &place, self.problems);
                        return Some((sls, place));
                    }
                    nothing if !nothing.is_truthy() => return None,
                    _ => {
                        let message = format!("SLS {name} does not render to a dictionary");
                        vec![Diagnostic::error(message).at(place.locate())]
                    }
                }
            }
            Err(error) => {
                let failed = |it: Diagnostic| Diagnostic {
                    message: format!("Rendering SLS '{saltenv}:{name}' failed: {}", it.message),
                    ..it
                };
                error.into_diagnostics().into_iter().map(failed).collect()
            }
        };
        failures.into_iter().for_each(|failure| self.problems.push(failure));
        self.problems.note_unloaded(name, template.source);
        None
    }

    fn include(&mut self, from: &str, file: &Template<'_>, item: &Value, at: &Place) -> Result<()> {
        let (saltenv, target) = entry(item).unwrap_or((file.saltenv, item));
        let within = format!("within SLS '{}:{from}'", file.saltenv);
        let is_init = file.name.ends_with("/init.sls");
        let message = match target.to::<String>().map(|target| absolute(&target, from, is_init)) {
            _ if self.including.len() > MAX_INCLUDE_DEPTH => {
                format!("Includes are nested more than {MAX_INCLUDE_DEPTH} deep {within}")
            }
            _ if saltenv != file.saltenv && !self.index.has_env(saltenv)? => {
                format!("Nonexistent saltenv '{saltenv}' found in include of '{target}' {within}")
            }
            Err(_) => format!("The include {item:?} {within} is not the name of an SLS"),
            Ok(None) => format!(
                "Attempted relative include of '{target}' {within} goes beyond top level package "
            ),
            Ok(Some(name)) => return self.load_matching(&name, saltenv, Some(at)),
        };
        self.problems.error(message, |error| error.at(at.locate()));
        self.problems.note_unloaded(&target.to_string(), b"");
        Ok(())
    }

    /// Makes states run as they are written, after those of the files that they include.
    fn number(&mut self, declarations: std::ops::Range<usize>) {
        let declarations = self.high.declarations[declarations].values_mut();
        for block in declarations.flat_map(|it| &mut it.blocks).filter(|it| !it.has("order")) {
            block.arguments.push(map! { shared!("order") => self.next_order }.into());
            self.next_order += 1;
        }
    }
}
