//! Values as templates see them: Python's, with containers that are shared and mutable.

mod arithmetic;
mod compare;
mod convert;
mod dict;
mod iterate;
mod list;
mod lookup;
mod object;
mod print;
mod undefined;

use std::rc::Rc;
use std::sync::Arc;

pub use compare::sort_by_keys;
pub use dict::{Dict, View};
pub use iterate::{Generator, Iter};
pub use list::{List, Tuple, TupleKind};
pub use lookup::slice_indexes;
pub use object::Object;
pub use print::html_escape;
pub use undefined::Undefined;

use crate::fault::{Fault, Res};

/// Cloning gives a second handle to the same object.
#[derive(Clone, Default)]
pub enum Obj {
    Undefined(Rc<Undefined>),
    #[default]
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(Arc<str>),
    /// Text that is never HTML-escaped, and that escapes what is added to it with `+`.
    Markup(Arc<str>),
    Bytes(Arc<[u8]>),
    List(List),
    Tuple(Rc<Tuple>),
    Dict(Dict),
    /// The keys are the members.
    Set(Dict),
    View(View, Dict),
    Generator(Rc<Generator>),
    Object(Rc<dyn Object>),
}

impl Obj {
    pub fn list(items: Vec<Obj>) -> Self {
        Self::List(List::new(items))
    }

    pub fn tuple(items: Vec<Obj>) -> Self {
        Self::Tuple(Rc::new(Tuple { items, kind: TupleKind::Plain }))
    }

    pub fn object(object: impl Object) -> Self {
        Self::Object(Rc::new(object))
    }

    /// Text of the same kind as this: markup stays markup.
    pub fn like(&self, text: impl Into<Arc<str>>) -> Self {
        match self {
            Self::Markup(_) => Self::Markup(text.into()),
            _ => Self::Str(text.into()),
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined(_))
    }

    /// Fails on any undefined value, even a lenient one.
    pub fn defined(&self) -> Res<&Self> {
        match self {
            Self::Undefined(undefined) => Err(undefined.fault()),
            _ => Ok(self),
        }
    }

    /// Fails on an undefined value that is strict.
    pub fn usable(&self) -> Res<&Self> {
        match self {
            Self::Undefined(undefined) if undefined.strict => Err(undefined.fault()),
            _ => Ok(self),
        }
    }

    /// The fault for a value of the wrong type. If it is undefined, that is the real cause.
    pub fn misfit(&self, message: impl FnOnce(&str) -> String) -> Fault {
        self.defined().err().unwrap_or_else(|| Fault::new(message(self.type_name())))
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) | Self::Markup(text) => Some(text),
            _ => None,
        }
    }

    pub fn expect_str(&self) -> Res<&str> {
        self.as_str().ok_or_else(|| self.misfit(|kind| format!("expected str, not {kind}")))
    }

    pub fn expect_bytes(&self) -> Res<&[u8]> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            _ => self.expect_str().map(str::as_bytes),
        }
    }

    /// An integer or a boolean.
    pub fn as_int(&self) -> Option<i128> {
        match *self {
            Self::Int(number) => Some(number),
            Self::Bool(flag) => Some(flag.into()),
            _ => None,
        }
    }

    pub fn expect_int(&self) -> Res<i128> {
        let message = |kind: &str| format!("'{kind}' object cannot be interpreted as an integer");
        self.as_int().ok_or_else(|| self.misfit(message))
    }

    /// Any number.
    pub fn as_float(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            _ => self.as_int().map(|number| number as f64),
        }
    }

    pub fn expect_float(&self) -> Res<f64> {
        self.as_float()
            .ok_or_else(|| self.misfit(|kind| format!("must be real number, not {kind}")))
    }

    pub fn as_dict(&self) -> Option<&Dict> {
        match self {
            Self::Dict(dict) => Some(dict),
            _ => None,
        }
    }

    pub fn expect_dict(&self) -> Res<&Dict> {
        self.as_dict().ok_or_else(|| self.misfit(|kind| format!("expected a dict, not {kind}")))
    }

    pub fn downcast<T: Object>(&self) -> Option<&T> {
        match self {
            Self::Object(object) => (&**object as &dyn std::any::Any).downcast_ref(),
            _ => None,
        }
    }

    /// Python's `bool`.
    pub fn is_true(&self) -> Res<bool> {
        Ok(match self.usable()? {
            Self::Undefined(_) | Self::None => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) | Self::Markup(text) => !text.is_empty(),
            Self::Generator(_) | Self::Object(_) => true,
            _ => self.len()? != 0,
        })
    }

    pub fn len(&self) -> Res<usize> {
        Ok(match self.usable()? {
            Self::Undefined(_) => 0,
            Self::Str(text) | Self::Markup(text) => text.chars().count(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(list) => list.items().len(),
            Self::Tuple(tuple) => tuple.items.len(),
            Self::Dict(dict) | Self::Set(dict) | Self::View(_, dict) => dict.len(),
            _ => return Err(self.misfit(|kind| format!("object of type '{kind}' has no len()"))),
        })
    }

    /// The name of the Python type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Undefined(_) => "StrictUndefined",
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Markup(_) => "Markup",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Tuple(tuple) if tuple.is_range() => "range",
            Self::Tuple(_) => "tuple",
            Self::Dict(dict) if dict.is_ordered() => "collections.OrderedDict",
            Self::Dict(_) => "dict",
            Self::Set(_) => "set",
            Self::View(view, dict) => view.type_name(dict.is_ordered()),
            Self::Generator(_) => "generator",
            Self::Object(object) => object.type_name(),
        }
    }
}
