//! A short cut for the YAML that state trees are nearly always written in, several times as fast as
//! libyaml: ASCII, block and flow collections, scalars on one line, and `|` blocks.
//!
//! It judges nothing. Whatever else it meets, be that a mistake or a rarer feature, it gives `None`,
//! and libyaml reads the document from the start.

mod cursor;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::cursor::{Context, Cursor, Scalar};
use super::Options;
use super::scalar::Type;
use crate::{MAX_DEPTH, Map, Value};

/// How many keys are remembered, so that one that comes again shares its text.
const RECENT_KEYS: usize = 64;

pub fn load(text: &str, options: Options) -> Option<Value> {
    let recent_keys = [const { None }; RECENT_KEYS];
    let mut reader = Reader { at: Cursor::new(text)?, options, recent_keys, items: Vec::new() };
    reader.at.pass_document_start()?;
    if reader.at.is_at_end() {
        return Some(Value::Null);
    }
    let value = reader.block_node(None, 0)?;
    reader.at.is_at_end().then_some(value)
}

/// Each method that reads a part of a block leaves the cursor at the first word of a later line.
/// `parent` is the column of the collection that the part belongs to.
struct Reader<'a> {
    at: Cursor<'a>,
    options: Options,
    recent_keys: [Option<Arc<str>>; RECENT_KEYS],
    /// The items of the lists that are open, so that each list is allocated once.
    items: Vec<Value>,
}

fn deeper(depth: usize) -> Option<usize> {
    (depth < MAX_DEPTH / 2).then_some(depth + 1)
}

impl Reader<'_> {
    fn block_node(&mut self, parent: Option<usize>, depth: usize) -> Option<Value> {
        if self.at.is_at_item() {
            return self.block_list(deeper(depth)?);
        }
        if matches!(self.at.peek(), b'[' | b'{' | b'|') {
            return self.rest_of_line(parent, depth);
        }
        let (column, scalar) = (self.at.column(), self.at.scalar(Context::Block)?);
        match self.at.pass_colon(&scalar, Context::Block) {
            true => self.block_map(column, scalar, deeper(depth)?),
            false => self.at.end_line().and(self.value(&scalar)),
        }
    }

    fn block_list(&mut self, depth: usize) -> Option<Value> {
        let (column, first) = (self.at.column(), self.items.len());
        while self.at.is_at_item() && self.at.column() == column {
            self.at.pass(b'-');
            self.at.pass_blanks();
            let item = match self.at.is_right_of(column) {
                true => self.block_node(Some(column), depth)?,
                false => Value::Null,
            };
            self.items.push(item);
        }
        (!self.at.is_right_of(column)).then(|| self.close_list(first))
    }

    /// The cursor is past the colon of the first key.
    fn block_map(&mut self, column: usize, first: Scalar<'_>, depth: usize) -> Option<Value> {
        let (mut map, mut key) = (self.new_map(), self.key(&first)?);
        loop {
            let value = self.block_value(column, depth)?;
            add(&mut map, key, value)?;
            if self.at.is_at_end() || self.at.column() != column {
                return (!self.at.is_right_of(column)).then_some(map.into());
            }
            let next = self.at.scalar(Context::Block)?;
            self.at.pass_colon(&next, Context::Block).then_some(())?;
            key = self.key(&next)?;
        }
    }

    fn block_value(&mut self, parent: usize, depth: usize) -> Option<Value> {
        if self.at.end_line().is_none() {
            return self.rest_of_line(Some(parent), depth);
        }
        // A list need not be indented under its key.
        let is_own_list = self.at.is_at_item() && self.at.column() == parent;
        match self.at.is_right_of(parent) || is_own_list {
            true => self.block_node(Some(parent), depth),
            false => Some(Value::Null),
        }
    }

    fn rest_of_line(&mut self, parent: Option<usize>, depth: usize) -> Option<Value> {
        let value = match self.at.peek() {
            b'|' => return self.at.literal(parent?).map(Value::from),
            b'[' | b'{' => self.flow_node(depth)?,
            _ => {
                let scalar = self.at.scalar(Context::Block)?;
                self.value(&scalar)?
            }
        };
        self.at.end_line().and(Some(value))
    }

    fn flow_node(&mut self, depth: usize) -> Option<Value> {
        self.at.pass_blanks();
        if self.at.pass(b'[') {
            return self.flow_list(deeper(depth)?);
        }
        if self.at.pass(b'{') {
            return self.flow_map(deeper(depth)?);
        }
        let scalar = self.at.scalar(Context::Flow)?;
        self.value(&scalar)
    }

    fn flow_list(&mut self, depth: usize) -> Option<Value> {
        let first = self.items.len();
        while !self.at.pass_closing(b']') {
            let item = self.flow_item(depth)?;
            self.items.push(item);
            self.at.pass_comma(b']')?;
        }
        Some(self.close_list(first))
    }

    /// In a list, `key: value` is a map of its own.
    fn flow_item(&mut self, depth: usize) -> Option<Value> {
        if matches!(self.at.peek(), b'[' | b'{') {
            return self.flow_node(depth);
        }
        let scalar = self.at.scalar(Context::Flow)?;
        if !self.at.pass_colon(&scalar, Context::Flow) {
            return self.value(&scalar);
        }
        let mut map = self.new_map();
        map.insert(self.key(&scalar)?, self.flow_node(deeper(depth)?)?);
        Some(map.into())
    }

    fn flow_map(&mut self, depth: usize) -> Option<Value> {
        let mut map = self.new_map();
        while !self.at.pass_closing(b'}') {
            let key = self.at.scalar(Context::Flow)?;
            self.at.pass_colon(&key, Context::Flow).then_some(())?;
            add(&mut map, self.key(&key)?, self.flow_node(depth)?)?;
            self.at.pass_comma(b'}')?;
        }
        Some(map.into())
    }

    fn close_list(&mut self, first: usize) -> Value {
        self.items.drain(first..).collect()
    }

    fn new_map(&self) -> Map {
        Map::new().with_ordered(self.options.ordered)
    }

    fn key(&mut self, scalar: &Scalar<'_>) -> Option<Value> {
        let text = &*scalar.text;
        let spread = text.bytes().rev().take(3).fold(text.len(), |sum, it| sum * 31 + it as usize);
        let shared = match &mut self.recent_keys[spread % RECENT_KEYS] {
            Some(known) if **known == *text => known.clone(),
            slot => slot.insert(text.into()).clone(),
        };
        self.typed(shared, scalar.is_plain)
    }

    fn value(&self, scalar: &Scalar<'_>) -> Option<Value> {
        self.typed((*scalar.text).into(), scalar.is_plain)
    }

    /// `<<` and `=` have no value, so merges are left to libyaml too.
    fn typed(&self, text: Arc<str>, is_plain: bool) -> Option<Value> {
        match if is_plain { Type::of_plain(&text) } else { Type::Str } {
            Type::Str => Some(Value::Str(text)),
            other => other.construct(text, self.options.rules).ok(),
        }
    }
}

fn add(map: &mut Map, key: Value, value: Value) -> Option<()> {
    map.insert(key, value).is_none().then_some(())
}
