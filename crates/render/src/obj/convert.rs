//! Between a template's objects and plain values.

use std::collections::HashMap;
use std::rc::Rc;

use value::{Map, Tree, Value};

use super::{Dict, Obj};
use crate::fault::{Res, fail};
use crate::limits;

macro_rules! from {
    ($($source:ty),+ => |$it:ident| $obj:expr) => {
        $(impl From<$source> for Obj {
            fn from($it: $source) -> Self {
                $obj
            }
        })+
    };
}

from!(() => |_unit| Self::None);
from!(bool => |flag| Self::Bool(flag));
from!(i128 => |number| Self::Int(number));
from!(usize => |number| Self::Int(number as i128));
from!(f64 => |number| Self::Float(number));
from!(&str, String => |text| Self::Str(text.into()));
from!(char => |c| Self::Str((*c.encode_utf8(&mut [0; 4])).into()));
from!(Dict => |dict| Self::Dict(dict));
from!(Value => |value| Self::from(&value));

impl From<&Value> for Obj {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::None,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Int(number) => Self::Int(*number),
            Value::Float(number) => Self::Float(*number),
            Value::Str(text) => Self::Str(text.clone()),
            Value::Bytes(bytes) => Self::Bytes(bytes.clone()),
            Value::List(items) => items.iter().collect(),
            Value::Tuple(items) => Self::tuple(items.iter().map(Self::from).collect()),
            Value::Map(map) => Self::Dict(Dict::lazy(map.clone())),
        }
    }
}

impl<T: Into<Obj>> From<Option<T>> for Obj {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::None, Into::into)
    }
}

/// Collects into a list.
impl<T: Into<Obj>> FromIterator<T> for Obj {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::list(items.into_iter().map(Into::into).collect())
    }
}

impl Obj {
    /// As a function's argument. Anything that can be looped over becomes a list.
    pub fn to_value(&self) -> Res<Value> {
        self.convert(0, &mut 0, &|other| match other {
            Self::Object(_) if let Some(module) = other.downcast::<crate::eval::Module>() => {
                Ok(module.output().text.as_str().into())
            }
            _ => Err(other.misfit(|kind| format!("a '{kind}' object is not data"))),
        })
    }

    /// For looking at, where `other` stands in for what is not data.
    pub fn to_value_or(&self, other: &dyn Fn(&Obj) -> Res<Value>) -> Res<Value> {
        self.convert(0, &mut 0, other)
    }

    fn convert(
        &self,
        depth: u32,
        seen: &mut usize,
        other: &dyn Fn(&Obj) -> Res<Value>,
    ) -> Res<Value> {
        if let Some(scalar) = self.scalar() {
            return Ok(scalar);
        }
        let depth = limits::inside(depth)?;
        let mut convert = |item: &Obj| {
            *seen += 1;
            limits::items(*seen)?;
            item.convert(depth, seen, other)
        };
        Ok(match self {
            Self::Undefined(_) | Self::Object(_) => other(self)?,
            Self::Dict(dict) if let Some(mut map) = dict.unopened() => {
                for (key, held) in dict.held() {
                    let value = convert(&held)?;
                    // Writing would copy the whole map, which is often all of the pillar.
                    if !map.get(&key).is_some_and(|old| old.is_copy_of(&value)) {
                        map.insert(key, value);
                    }
                }
                map.into()
            }
            Self::Dict(dict) => {
                let entries = dict.entries().into_iter().map(|(key, it)| Ok((key, convert(&it)?)));
                entries.collect::<Res<Map>>()?.with_ordered(dict.is_ordered()).into()
            }
            Self::Tuple(tuple) if !tuple.is_range() => {
                Value::tuple(tuple.items.iter().map(convert).collect::<Res<Vec<_>>>()?)
            }
            _ => self.to_vec()?.iter().map(convert).collect::<Res<Value>>()?,
        })
    }

    /// As the key of a dict.
    pub fn key(&self) -> Res<Value> {
        match self {
            Self::Tuple(_) => {
                self.walk(&mut |part| match part {
                    Self::Tuple(_) => Ok(()),
                    _ => part.key().map(drop),
                })?;
                self.to_value()
            }
            _ => self
                .scalar()
                .ok_or_else(|| self.misfit(|kind| format!("unhashable type: '{kind}'"))),
        }
    }

    /// Visits this and all inside it, but for what the template has never looked into. It fails on
    /// data that contains itself or is too large, so that what follows need not check.
    pub fn walk(&self, visit: &mut dyn FnMut(&Obj) -> Res<()>) -> Res<()> {
        let (mut waiting, mut seen) = (vec![(self.clone(), 0)], 0);
        while let Some((obj, depth)) = waiting.pop() {
            visit(&obj)?;
            let inner = match &obj {
                Self::Dict(dict) if dict.untouched().is_none() => dict.view(super::View::Values),
                _ => obj.sequence().unwrap_or_default(),
            };
            seen += inner.len();
            limits::items(seen)?;
            let depth = limits::inside(depth)?;
            waiting.extend(inner.into_iter().rev().map(|item| (item, depth)));
        }
        Ok(())
    }

    /// Fails unless it is finite, and so safe to merge or copy.
    pub fn bounded(&self) -> Res<&Self> {
        self.walk(&mut |_| Ok(())).map(|()| self)
    }

    /// The text of a dump must fit too, and shared strings make that larger than the data.
    pub fn dumpable(&self) -> Res<&Self> {
        let mut bytes = 0;
        self.walk(&mut |part| {
            bytes += part.usable()?.as_str().map_or(0, str::len);
            limits::text(bytes)
        })?;
        Ok(self)
    }

    /// For `json.dumps`, which takes nothing but plain data.
    pub fn to_json_value(&self) -> Res<Value> {
        self.dumpable()?.walk(&mut |part| match part {
            Self::Dict(_) | Self::List(_) => Ok(()),
            Self::Tuple(tuple) if !tuple.is_range() => Ok(()),
            _ if part.scalar().is_some() => Ok(()),
            _ => fail!("Object of type {} is not JSON serializable", part.type_name()),
        })?;
        self.to_value()
    }

    /// As `copy.deepcopy`: what was one object in the original is one object in the copy.
    fn copy_keeping_aliases(&self, copies: &mut HashMap<usize, Obj>) -> Obj {
        let Some(identity) = self.identity() else { return self.clone() };
        if let Some(copy) = copies.get(&identity) {
            return copy.clone();
        }
        let mut copy_of = |item: &Obj| item.copy_keeping_aliases(copies);
        let copy = match self {
            Self::Dict(dict) if let Some(map) = dict.untouched() => Dict::lazy(map).into(),
            Self::Dict(dict) => {
                let copy = Dict::empty(dict.is_ordered());
                dict.entries().into_iter().for_each(|(key, it)| copy.insert(key, copy_of(&it)));
                copy.into()
            }
            Self::Tuple(tuple) => Self::tuple(tuple.items.iter().map(copy_of).collect()),
            _ => self.sequence().iter().flatten().map(copy_of).collect(),
        };
        copies.insert(identity, copy.clone());
        copy
    }
}

/// Callers check [`Obj::bounded`] first: these recurse without a limit.
impl Tree for Obj {
    fn new_list(items: Vec<Self>) -> Self {
        Self::list(items)
    }

    fn new_map(entries: Vec<(Value, Self)>) -> Self {
        Self::Dict(entries.into_iter().collect())
    }

    fn is_map(&self) -> bool {
        matches!(self, Self::Dict(_))
    }

    fn is_list(&self) -> bool {
        matches!(self, Self::List(_))
    }

    fn items(&self) -> Option<Vec<Self>> {
        self.sequence()
    }

    fn entries(&self) -> Option<Vec<(Value, Self)>> {
        self.as_dict().map(Dict::entries)
    }

    fn entry(&self, key: &Value) -> Option<Self> {
        self.as_dict()?.get(key)
    }

    fn set(&mut self, key: Value, value: Self) {
        if let Self::Dict(dict) = self {
            dict.insert(key, value);
        }
    }

    fn deep_copy(&self) -> Self {
        self.copy_keeping_aliases(&mut HashMap::new())
    }

    fn equals(&self, other: &Self) -> bool {
        self.is_equal(other).unwrap_or(false)
    }

    fn scalar(&self) -> Option<Value> {
        Some(match self {
            Self::None => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(number) => Value::Int(*number),
            Self::Float(number) => Value::Float(*number),
            Self::Str(text) | Self::Markup(text) => Value::Str(text.clone()),
            Self::Bytes(bytes) => Value::Bytes(bytes.clone()),
            _ => return None,
        })
    }

    fn is_ordered(&self) -> bool {
        self.as_dict().is_some_and(Dict::is_ordered)
    }

    fn identity(&self) -> Option<usize> {
        match self {
            Self::List(list) => Some(list.address()),
            Self::Dict(dict) => Some(dict.address()),
            Self::Tuple(tuple) if !tuple.items.is_empty() && !tuple.is_range() => {
                Some(Rc::as_ptr(tuple).addr())
            }
            _ => None,
        }
    }
}
