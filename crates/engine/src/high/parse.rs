//! Reads one rendered SLS file into declarations.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use value::{Map, Value};

use super::{Block, Declaration};
use crate::Problems;
use crate::origin::{Origin, Place};

/// One file's own content.
#[derive(Default)]
pub struct Sls {
    pub includes: Vec<Value>,
    pub declarations: Vec<(Arc<str>, Declaration)>,
    pub(super) extensions: Vec<(Arc<str>, Declaration)>,
    pub(super) exclusions: Vec<Value>,
}

struct Parser<'a> {
    /// The SLS and environment that every declaration starts with.
    blank: Declaration,
    problems: &'a mut Problems,
    sls: Sls,
    /// The module and the function in each key such as `file.managed`, so that states share them.
    functions: HashMap<String, (Arc<str>, Option<Value>)>,
}

impl Sls {
    pub fn parse(
        (name, saltenv): (&str, &str),
        data: &Map,
        place: &Place,
        problems: &mut Problems,
    ) -> Self {
        let (sls, saltenv) = (Some(name.into()), Some(saltenv.into()));
        let blank = Declaration { sls, saltenv, ..Declaration::default() };
        let mut parser = Parser::new(blank, problems);
        parser.sls.declarations.reserve_exact(data.len());
        for (key, body) in data {
            let place = place.child(key);
            match key.as_str() {
                Some("include") => parser.sls.includes = parser.list("Include", body, &place),
                Some("exclude") => parser.sls.exclusions = parser.list("Exclude", body, &place),
                Some("extend") => parser.extensions(body, &place),
                _ => parser.state(key, body, place),
            }
        }
        parser.sls
    }

    /// Reads what [`High::to_map`](super::High::to_map) writes.
    pub(super) fn from_high_data(data: &Map, problems: &mut Problems) -> Self {
        let mut parser = Parser::new(Declaration::default(), problems);
        let nowhere = Place::default();
        for (key, body) in data {
            match key.as_str() {
                Some("__exclude__") => {
                    parser.sls.exclusions = parser.list("Exclude", body, &nowhere)
                }
                Some("__extend__") => {
                    for extensions in parser.list("Extend", body, &nowhere) {
                        parser.extensions(&extensions, &nowhere);
                    }
                }
                _ => parser.state(key, body, nowhere.clone()),
            }
        }
        parser.sls
    }
}

impl<'a> Parser<'a> {
    fn new(blank: Declaration, problems: &'a mut Problems) -> Self {
        Self { blank, problems, sls: Sls::default(), functions: HashMap::default() }
    }

    fn error(&mut self, message: String, place: &Place) {
        self.problems.error(message, |error| error.at(place.locate()));
    }

    /// An error that costs the run a declaration, which others may refer to.
    fn dropped(&mut self, id: &str, message: String, place: &Place) {
        self.problems.note_unloaded(self.blank.sls_name(), id.as_bytes());
        self.error(message, place);
    }

    fn list(&mut self, what: &str, body: &Value, place: &Place) -> Vec<Value> {
        body.as_list().map(<[Value]>::to_vec).unwrap_or_else(|| {
            let sls = self.blank.sls_name();
            self.error(format!("{what} Declaration in SLS {sls} is not formed as a list"), place);
            Vec::new()
        })
    }

    fn extensions(&mut self, body: &Value, place: &Place) {
        let sls = self.blank.sls_name().to_owned();
        let Some(extensions) = body.as_map() else {
            return self
                .error(format!("Extension value in SLS '{sls}' is not a dictionary"), place);
        };
        for (id, body) in extensions {
            let (place, id) = (place.child(id), Arc::<str>::from(id.to_string()));
            if let Some(body) = body.as_map() {
                let extension = self.declaration(&id, body, place);
                self.sls.extensions.push((id, extension));
            } else {
                let message = format!("Extension name '{id}' in SLS '{sls}' is not a dictionary");
                self.error(message, &place);
            }
        }
    }

    fn state(&mut self, key: &Value, body: &Value, place: Place) {
        let sls = self.blank.sls_name();
        let Value::Str(id) = key else {
            let message = format!(
                "ID '{key}' in SLS '{sls}' is not formed as a string, but is type {}. It may need \
                 to be quoted.",
                key.type_name()
            );
            return self.dropped(&key.to_string(), message, &place);
        };
        let declaration = match body {
            _ if id.starts_with("__") => return,
            Value::Map(body) => self.declaration(id, body, place),
            Value::Str(function) if function.contains('.') => {
                let block = self.block(function, &[], Origin::new(place.clone(), Value::Null));
                Declaration { blocks: vec![block], place, ..self.blank.clone() }
            }
            _ => {
                let message = format!("ID {id} in SLS {sls} is not a dictionary");
                self.problems.note_unloaded(sls, id.as_bytes());
                let sections = ["include", "exclude", "extend"];
                let detail = |error: api::Diagnostic| error.suggesting(id, sections);
                return self.problems.error(message, |error| detail(error.at(place.locate())));
            }
        };
        self.sls.declarations.push((id.clone(), declaration));
    }

    fn declaration(&mut self, id: &str, body: &Map, place: Place) -> Declaration {
        let mut declaration = Declaration { place, ..self.blank.clone() };
        // Salt puts `module:` blocks before `module.function:` ones, and that is their run order.
        for dotted in [false, true] {
            for (key, value) in body {
                let name = text_of(key);
                match &*name {
                    _ if name.contains('.') != dotted => {}
                    "__sls__" => declaration.sls = Some(value.to_string().into()),
                    "__env__" => declaration.saltenv = Some(value.to_string().into()),
                    "__sls_included_from__" => declaration.included_from = Some(value.clone()),
                    _ if name.starts_with("__") => {}
                    _ => self.add_block(id, &mut declaration, key, value),
                }
            }
        }
        declaration
    }

    fn add_block(&mut self, id: &str, declaration: &mut Declaration, key: &Value, value: &Value) {
        let (place, sls) = (declaration.place.child(key), declaration.sls_name());
        let Some(arguments) = value.as_list() else {
            let message = match value {
                Value::Null => format!(
                    "ID '{id}' in SLS '{sls}' contains a short declaration ({key}) with a trailing \
                     colon. When not passing any arguments to a state, the colon must be omitted."
                ),
                _ => format!("State '{id}' in SLS '{sls}' is not formed as a list"),
            };
            return self.dropped(id, message, &place);
        };
        let block = self.block(&text_of(key), arguments, Origin::new(place, value.clone()));
        if declaration.position(&block.module).is_none() {
            declaration.blocks.reserve_exact(1);
            return declaration.blocks.push(block);
        }
        let message = format!(
            "ID '{id}' in SLS '{sls}' contains multiple state declarations of the same type"
        );
        let hint = format!("give '{key}' an ID of its own");
        self.problems.error(message, |error| error.at(block.origin.declaration()).with_hint(hint));
    }

    /// `key` is a module, with or without a function.
    fn block(&mut self, key: &str, arguments: &[Value], origin: Origin) -> Block {
        let (module, function) = self.functions.get(key).cloned().unwrap_or_else(|| {
            let mut parts = key.split('.');
            let split = (parts.next().unwrap_or_default().into(), parts.next().map(Value::from));
            self.functions.entry(key.into()).or_insert(split).clone()
        });
        // With room for the function and for the `order` that most states are given.
        let mut all = Vec::with_capacity(arguments.len() + 2);
        all.extend(arguments.iter().cloned().chain(function));
        Block { module, arguments: all, origin }
    }
}

fn text_of(key: &Value) -> Cow<'_, str> {
    key.as_str().map_or_else(|| key.to_string().into(), Cow::from)
}
