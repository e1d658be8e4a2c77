//! Rust values into [`Value`].

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Map, Value};

macro_rules! from {
    ($($source:ty),+ => |$it:ident| $value:expr) => {
        $(impl From<$source> for Value {
            fn from($it: $source) -> Self {
                $value
            }
        })+
    };
}

from!(() => |_unit| Self::Null);
from!(bool => |flag| Self::Bool(flag));
from!(u8, u16, u32, u64, i32, i64 => |number| Self::Int(number.into()));
from!(i128 => |number| Self::Int(number));
from!(usize => |number| Self::Int(number as i128));
from!(f64 => |number| Self::Float(number));
from!(&str, String, Cow<'_, str> => |text| Self::Str(text.into()));
from!(&String => |text| text.as_str().into());
from!(Arc<str> => |text| Self::Str(text));
from!(&Path, PathBuf, &PathBuf => |path| path.to_string_lossy().into());
from!(Map => |map| Self::Map(map));
from!(&Map => |map| Self::Map(map.clone()));
from!(&Value => |value| value.clone());

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value> + Clone> From<&[T]> for Value {
    fn from(items: &[T]) -> Self {
        items.iter().cloned().collect()
    }
}

impl<T: Into<Value>> From<BTreeSet<T>> for Value {
    fn from(items: BTreeSet<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<K: Into<Value>, V: Into<Value>> From<BTreeMap<K, V>> for Value {
    fn from(entries: BTreeMap<K, V>) -> Self {
        Self::Map(entries.into_iter().collect())
    }
}

/// Collects into a list.
impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(Arc::new(items.into_iter().map(Into::into).collect()))
    }
}
