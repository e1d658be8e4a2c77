//! Going through a value's members.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Dict, List, Obj, View};
use crate::fault::{Fault, Res, fail};
use crate::limits;

/// What `map`, `select` and their kin give: always true, without a length, good for one pass.
///
/// Its items are worked out at once. A failure waits until it is reached, as it would in Python.
pub struct Generator(RefCell<Remaining>);

struct Remaining {
    items: std::vec::IntoIter<Obj>,
    failure: Option<Fault>,
}

impl Generator {
    pub fn of(results: impl IntoIterator<Item = Res<Obj>>) -> Obj {
        let mut items = Vec::new();
        let outcome = results.into_iter().try_for_each(|result| {
            items.push(result?);
            limits::items(items.len())
        });
        let remaining = Remaining { items: items.into_iter(), failure: outcome.err() };
        Obj::Generator(Rc::new(Self(RefCell::new(remaining))))
    }
}

impl Drop for Remaining {
    fn drop(&mut self) {
        limits::dispose(std::mem::take(&mut self.items));
    }
}

pub enum Iter {
    Fixed(std::vec::IntoIter<Obj>),
    /// Sees items that are appended meanwhile.
    List {
        list: List,
        next: usize,
    },
    Dict {
        dict: Dict,
        size: usize,
        view: View,
        next: usize,
    },
    Generator(Rc<Generator>),
}

impl Iterator for Iter {
    type Item = Res<Obj>;

    fn next(&mut self) -> Option<Res<Obj>> {
        match self {
            Self::Fixed(items) => items.next().map(Ok),
            Self::List { list, next } => {
                *next += 1;
                list.items().get(*next - 1).cloned().map(Ok)
            }
            Self::Dict { dict, size, .. } if dict.len() != *size => {
                Some(Err(Fault::new("dictionary changed size during iteration")))
            }
            Self::Dict { dict, view, next, .. } => {
                *next += 1;
                dict.member(*view, *next - 1).map(Ok)
            }
            Self::Generator(generator) => {
                let remaining = &mut *generator.0.borrow_mut();
                remaining.items.next().map(Ok).or_else(|| remaining.failure.take().map(Err))
            }
        }
    }
}

impl Obj {
    pub fn is_iterable(&self) -> bool {
        !matches!(
            self,
            Self::None | Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::Object(_)
        )
    }

    pub fn iter(&self) -> Res<Iter> {
        let fixed = |items: Vec<Obj>| Iter::Fixed(items.into_iter());
        let of_dict =
            |dict: &Dict, view| Iter::Dict { dict: dict.clone(), size: dict.len(), view, next: 0 };
        Ok(match self.usable()? {
            Self::Undefined(_) => fixed(Vec::new()),
            Self::Str(text) | Self::Markup(text) => {
                limits::items(text.len())?;
                fixed(text.chars().map(Obj::from).collect())
            }
            Self::Bytes(bytes) => {
                limits::items(bytes.len())?;
                fixed(bytes.iter().map(|&byte| Obj::Int(byte.into())).collect())
            }
            Self::List(list) => Iter::List { list: list.clone(), next: 0 },
            Self::Tuple(tuple) => fixed(tuple.items.clone()),
            Self::Dict(dict) | Self::Set(dict) => of_dict(dict, View::Keys),
            Self::View(view, dict) => of_dict(dict, *view),
            Self::Generator(generator) => Iter::Generator(generator.clone()),
            _ => fail!("'{}' object is not iterable", self.type_name()),
        })
    }

    /// Python's `list(value)`.
    pub fn to_vec(&self) -> Res<Vec<Obj>> {
        match self {
            Self::List(list) => Ok(list.items().clone()),
            _ => self.iter()?.collect(),
        }
    }

    /// The items of a list or a tuple.
    pub fn sequence(&self) -> Option<Vec<Obj>> {
        match self {
            Self::List(list) => Some(list.items().clone()),
            Self::Tuple(tuple) if !tuple.is_range() => Some(tuple.items.clone()),
            _ => None,
        }
    }
}
