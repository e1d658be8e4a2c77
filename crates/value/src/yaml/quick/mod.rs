//! A short cut for the YAML that state trees are nearly always written in, several times as fast as
//! libyaml: ASCII, block and flow collections, scalars on one line, and `|` blocks.
//!
//! It judges nothing. Whatever else it meets, be that a mistake or a rarer feature, it gives `None`,
//! and libyaml reads the document from the start.

mod cursor;
mod recent;
#[cfg(test)]
mod tests;

use self::cursor::{Context, Cursor, Scalar};
use self::recent::Recent;
use super::Options;
use super::scalar::Type;
use crate::{MAX_DEPTH, Map, Value};

/// A longer scalar seldom comes again.
const LONGEST_REMEMBERED: usize = 24;

pub fn load(text: &str, options: Options) -> Option<Value> {
    let mut reader = Reader {
        at: Cursor::new(text)?,
        options,
        recent_scalars: Recent::for_document(text),
        recent_items: Recent::for_document(text),
        items: Vec::new(),
        entries: Vec::new(),
    };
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
    recent_scalars: Recent<'a>,
    /// Those of block lists that take one line.
    recent_items: Recent<'a>,
    /// The items of the lists that are open, so that each list is allocated once.
    items: Vec<Value>,
    /// Likewise for maps.
    entries: Vec<(Value, Value)>,
}

fn deeper(depth: usize) -> Option<usize> {
    (depth < MAX_DEPTH / 2).then_some(depth + 1)
}

impl<'a> Reader<'a> {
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
                true => self.block_item(column, depth)?,
                false => Value::Null,
            };
            self.items.push(item);
        }
        (!self.at.is_right_of(column)).then(|| self.close_list(first))
    }

    /// `column` is that of the item's dash.
    fn block_item(&mut self, column: usize, depth: usize) -> Option<Value> {
        let Some((line, next)) = self.at.last_line_right_of(column) else {
            return self.block_node(Some(column), depth);
        };
        let slot = self.recent_items.slot(line);
        if let Some(known) = self.recent_items.get(slot) {
            self.at = next;
            return Some(known);
        }
        let item = self.block_node(Some(column), depth)?;
        // Brackets may close on a later line, and to a `|` block, comments are content.
        if self.at.is_level_with(&next) && !line.contains('|') {
            self.recent_items.set(slot, &item);
        }
        Some(item)
    }

    /// The cursor is past the colon of the first key.
    fn block_map(&mut self, column: usize, first: Scalar<'a>, depth: usize) -> Option<Value> {
        let (start, mut key) = (self.entries.len(), self.value(&first)?);
        loop {
            let value = self.block_value(column, depth)?;
            self.entries.push((key, value));
            if self.at.is_at_end() || self.at.column() != column {
                return self.close_map(start).filter(|_| !self.at.is_right_of(column));
            }
            let next = self.at.scalar(Context::Block)?;
            self.at.pass_colon(&next, Context::Block).then_some(())?;
            key = self.value(&next)?;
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
        self.flow_entry(&scalar, deeper(depth)?)?;
        self.close_map(self.entries.len() - 1)
    }

    fn flow_map(&mut self, depth: usize) -> Option<Value> {
        let start = self.entries.len();
        while !self.at.pass_closing(b'}') {
            let key = self.at.scalar(Context::Flow)?;
            self.at.pass_colon(&key, Context::Flow).then_some(())?;
            self.flow_entry(&key, depth)?;
            self.at.pass_comma(b'}')?;
        }
        self.close_map(start)
    }

    fn flow_entry(&mut self, key: &Scalar<'a>, depth: usize) -> Option<()> {
        let entry = (self.value(key)?, self.flow_node(depth)?);
        self.entries.push(entry);
        Some(())
    }

    fn close_list(&mut self, first: usize) -> Value {
        self.items.drain(first..).collect()
    }

    /// `None` if a key is there twice.
    fn close_map(&mut self, start: usize) -> Option<Value> {
        let count = self.entries.len() - start;
        let map: Map = self.entries.drain(start..).collect();
        (map.len() == count).then(|| map.with_ordered(self.options.ordered).into())
    }

    fn value(&mut self, scalar: &Scalar<'a>) -> Option<Value> {
        if scalar.written.len() > LONGEST_REMEMBERED {
            return self.typed(scalar);
        }
        let slot = self.recent_scalars.slot(scalar.written);
        self.recent_scalars
            .get(slot)
            .or_else(|| self.typed(scalar).inspect(|value| self.recent_scalars.set(slot, value)))
    }

    /// `<<` and `=` have no value, so merges are left to libyaml too.
    fn typed(&self, Scalar { text, is_plain, .. }: &Scalar<'_>) -> Option<Value> {
        match if *is_plain { Type::of_plain(text) } else { Type::Str } {
            Type::Str => Some(Value::from(&**text)),
            other => other.construct((**text).into(), self.options.rules).ok(),
        }
    }
}
