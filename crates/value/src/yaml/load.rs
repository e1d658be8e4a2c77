//! Building a value from a document's events, in one pass.

use std::collections::HashMap;

use super::ErrorKind::{Composer, Constructor};
use super::libyaml::{Event, Kind, Parser};
use super::scalar::{Type, standard_tag, unknown_tag};
use super::{Error, Mark, quick};
use crate::{MAX_DEPTH, Map, Value};

/// How much aliases may add to a document, counting each node as 1 and text by its length over 64.
/// Loading shares the copies, but whatever prints or sends the result pays for each.
const MAX_ALIASED: usize = 2_000_000;
const IN_MAPPING: &str = "while constructing a mapping";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Rules {
    /// `0644` is decimal, and a repeated key is an error.
    #[default]
    Salt,
    /// PyYAML's own, which Salt's `yaml` serializer keeps: `0644` is octal, and the last key wins.
    Stock,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub rules: Rules,
    /// Whether the maps are marked as ordered: see [`Map::is_ordered`].
    pub ordered: bool,
}

/// Loads by Salt's rules, into plain maps. An empty document is null.
pub fn load(text: &str) -> Result<Value, Error> {
    load_with(text, Options::default())
}

/// Loads by Salt's rules, into ordered maps, as the `yaml` renderer does.
pub fn load_ordered(text: &str) -> Result<Value, Error> {
    load_with(text, Options { ordered: true, ..Options::default() })
}

pub fn load_with(text: &str, options: Options) -> Result<Value, Error> {
    quick::load(text, options).map_or_else(|| load_in_full(text, options), Ok)
}

pub(super) fn load_in_full(text: &str, options: Options) -> Result<Value, Error> {
    let parser = Parser::new(text);
    let mut loader =
        Loader { parser, options, anchors: HashMap::new(), size: 0, aliased: 0, deepest: 0 };
    loader.document().map_err(|error| match error.kind {
        // A fault in the syntax is the likelier cause, even if it comes later.
        Constructor => loader.later_syntax_error().unwrap_or(error),
        _ => error,
    })
}

struct Anchor {
    mark: Mark,
    /// `None` while the node is being read.
    value: Option<Value>,
    size: usize,
    height: usize,
}

struct Loader<'a> {
    parser: Parser<'a>,
    options: Options,
    anchors: HashMap<Box<str>, Anchor>,
    size: usize,
    aliased: usize,
    deepest: usize,
}

impl Loader<'_> {
    fn document(&mut self) -> Result<Value, Error> {
        if matches!(self.parser.next()?.kind, Kind::StreamEnd) {
            return Ok(Value::Null);
        }
        let first = self.parser.next()?;
        let start = first.mark;
        let value = self.node(first, 0)?;
        match self.parser.next()? {
            Event { kind: Kind::StreamEnd, .. } => Ok(value),
            Event { mark, .. } => Err(Error::new(Composer, "but found another document", mark)
                .within("expected a single document in the stream", start)),
        }
    }

    fn later_syntax_error(&mut self) -> Option<Error> {
        let mut depth = 0;
        while depth <= MAX_DEPTH {
            match self.parser.next().map(|event| event.kind) {
                Err(error) => return Some(error),
                Ok(Kind::StreamEnd) => break,
                Ok(Kind::ListStart | Kind::MapStart) => depth += 1,
                Ok(Kind::End) => depth = depth.saturating_sub(1),
                Ok(_) => {}
            }
        }
        None
    }

    /// The next event inside a list or a map, or `None` at its end.
    fn child(&mut self) -> Result<Option<Event>, Error> {
        let event = self.parser.next()?;
        Ok((!matches!(event.kind, Kind::End | Kind::StreamEnd)).then_some(event))
    }

    fn reach(&mut self, depth: usize, mark: Mark) -> Result<(), Error> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            return Err(Error::new(
                Composer,
                format!("found more than {MAX_DEPTH} levels of nesting"),
                mark,
            ));
        }
        Ok(())
    }

    fn node(&mut self, mut event: Event, depth: usize) -> Result<Value, Error> {
        let Some(name) = event.anchor.take() else { return self.content(event, depth) };
        let mark = event.mark;
        let open = Anchor { mark, value: None, size: 0, height: 0 };
        if let Some(first) = self.anchors.insert(name.clone(), open) {
            return Err(Error::new(Composer, "second occurrence", mark)
                .within("found duplicate anchor; first occurrence", first.mark));
        }
        let (size_before, deepest_before) = (self.size, std::mem::take(&mut self.deepest));
        let value = self.content(event, depth)?;
        let (size, height) = (self.size - size_before, self.deepest - depth);
        self.deepest = self.deepest.max(deepest_before);
        self.anchors.insert(name, Anchor { mark, value: Some(value.clone()), size, height });
        Ok(value)
    }

    fn content(&mut self, event: Event, depth: usize) -> Result<Value, Error> {
        let Event { kind, tag, mark, .. } = event;
        self.reach(depth, mark)?;
        self.size += 1;
        let failed = |problem| Error::new(Constructor, problem, mark);
        match (kind, tag) {
            (Kind::Alias(name), _) => self.alias(&name, mark, depth),
            (Kind::Scalar { text, plain }, tag) => {
                self.size += text.len() / 64;
                let kind = match tag {
                    Some(tag) => {
                        Type::of_tag(&tag).ok_or_else(|| failed(wrong_tag(&tag, "scalar")))?
                    }
                    None if plain => Type::of_plain(&text),
                    None => Type::Str,
                };
                kind.construct(text, self.options.rules).map_err(failed)
            }
            (Kind::ListStart, None) => self.list(depth),
            (Kind::MapStart, None) => self.map(mark, depth).map(Value::Map),
            (Kind::ListStart, Some(tag)) => match standard_tag(&tag) {
                Some("seq") => self.list(depth),
                Some("omap" | "pairs") => pairs(&self.list(depth)?)
                    .ok_or_else(|| failed("expected a sequence of mappings of length 1".into())),
                _ => Err(failed(wrong_tag(&tag, "sequence"))),
            },
            (Kind::MapStart, Some(tag)) => match standard_tag(&tag) {
                Some("map" | "omap") => self.map(mark, depth).map(Value::Map),
                Some("set") => Ok(self.map(mark, depth)?.keys().collect()),
                _ => Err(failed(wrong_tag(&tag, "mapping"))),
            },
            _ => Ok(Value::Null),
        }
    }

    fn alias(&mut self, name: &str, mark: Mark, depth: usize) -> Result<Value, Error> {
        let failed = |problem: &str| Error::new(Composer, problem, mark);
        let anchor = self.anchors.get(name).ok_or_else(|| failed("found undefined alias"))?;
        let value =
            anchor.value.clone().ok_or_else(|| failed("found an alias inside its own anchor"))?;
        // The alias itself has been counted already.
        self.size += anchor.size - 1;
        self.aliased += anchor.size;
        self.reach(depth + anchor.height, mark)?;
        if self.aliased > MAX_ALIASED {
            return Err(failed(&format!(
                "found aliases that expand to more than {MAX_ALIASED} nodes"
            )));
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Value, Error> {
        let mut items = Vec::new();
        while let Some(event) = self.child()? {
            items.push(self.node(event, depth + 1)?);
        }
        Ok(Value::List(items.into()))
    }

    fn map(&mut self, start: Mark, depth: usize) -> Result<Map, Error> {
        let failed =
            |problem, mark| Error::new(Constructor, problem, mark).within(IN_MAPPING, start);
        let (mut map, mut merged) = (Map::new().with_ordered(self.options.ordered), Vec::new());
        while let Some(event) = self.child()? {
            let mark = event.mark;
            let key = self.key(event, depth + 1)?;
            if let Some(key @ (Value::List(_) | Value::Map(_))) = key {
                return Err(failed(format!("found unacceptable key {key:?}"), mark));
            }
            let event = self.parser.next()?;
            let Some(key) = key else {
                merged.extend(self.merge_sources(event, start, depth + 1)?);
                continue;
            };
            let value = self.node(event, depth + 1)?;
            self.insert(&mut map, key, value).map_err(|problem| failed(problem, mark))?;
        }
        if merged.is_empty() {
            return Ok(map);
        }
        let mut whole = Map::new().with_ordered(self.options.ordered);
        for (source, mark) in merged {
            for (key, value) in source {
                if self.options.rules == Rules::Stock || !map.contains_key(&key) {
                    self.insert(&mut whole, key, value).map_err(|problem| failed(problem, mark))?;
                }
            }
        }
        whole.extend(map);
        Ok(whole)
    }

    /// The maps that a `<<` brings into the map at `start`, weakest first, and where each is named.
    fn merge_sources(
        &mut self,
        event: Event,
        start: Mark,
        depth: usize,
    ) -> Result<Vec<(Map, Mark)>, Error> {
        let failed = |expected: &str, found: &Value, mark| {
            let found = if found.as_list().is_some() { "sequence" } else { "scalar" };
            let problem = format!("expected {expected} for merging, but found {found}");
            Error::new(Constructor, problem, mark).within(IN_MAPPING, start)
        };
        let (mut items, mark) = (Vec::new(), event.mark);
        if matches!(event, Event { kind: Kind::ListStart, anchor: None, .. }) {
            while let Some(item @ Event { mark, .. }) = self.child()? {
                items.push((self.node(item, depth + 1)?, mark));
            }
        } else {
            match self.node(event, depth)? {
                Value::List(list) => items.extend(list.iter().map(|item| (item.clone(), mark))),
                map @ Value::Map(_) => items.push((map, mark)),
                other => return Err(failed("a mapping or list of mappings", &other, mark)),
            }
        }
        let source = |(item, mark)| match item {
            Value::Map(map) => Ok((map, mark)),
            other => Err(failed("a mapping", &other, mark)),
        };
        items.into_iter().rev().map(source).collect()
    }

    /// `None` for the merge key.
    fn key(&mut self, mut event: Event, depth: usize) -> Result<Option<Value>, Error> {
        if let Kind::Scalar { text, plain: plain @ true } = &mut event.kind {
            match &**text {
                "<<" => return Ok(None),
                "=" => *plain = false,
                _ => {}
            }
        }
        self.node(event, depth).map(Some)
    }

    fn insert(&self, map: &mut Map, key: Value, value: Value) -> Result<(), String> {
        match map.insert(key.clone(), value) {
            Some(_) if self.options.rules == Rules::Salt => {
                Err(format!("found conflicting ID '{key}'"))
            }
            _ => Ok(()),
        }
    }
}

fn pairs(list: &Value) -> Option<Value> {
    let pair = |item: &Value| {
        let (key, value) = item.as_map().filter(|map| map.len() == 1)?.get_index(0)?;
        Some(Value::tuple([key, value]))
    };
    list.as_list()?.iter().map(pair).collect()
}

fn wrong_tag(tag: &str, found: &str) -> String {
    let expected = match standard_tag(tag) {
        Some("seq" | "pairs") => "sequence",
        Some("map" | "set" | "omap") => "mapping",
        _ if Type::of_tag(tag).is_some() => "scalar",
        _ => return unknown_tag(tag),
    };
    format!("expected a {expected} node, but found {found}")
}
