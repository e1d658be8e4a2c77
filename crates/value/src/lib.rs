//! Ordered, Python-like data and the formats that carry it.
//!
//! [`Value`] is what functions take and return, what states are made of and what crosses the wire.
//! It compares, hashes and prints as the same data would in Python, because users' trees and
//! scripts can see all three.

pub mod argument;
pub mod base64;
mod compare;
mod convert;
mod entries;
mod from_value;
pub mod json;
pub mod lookup;
mod map;
pub mod merge;
pub mod msgpack;
pub mod pprint;
pub mod repr;
pub mod text;
mod tree;
mod value;
pub mod yaml;

pub use from_value::{ConvertError, FromValue, OneOrMany};
pub use map::{Key, Map};
pub use tree::Tree;
pub use value::Value;

/// How deeply any format may nest. Code that walks a value recurses, and relies on this.
pub const MAX_DEPTH: usize = 200;

/// Builds a [`Map`]: `map! { "name" => "nginx", "pid" => 42 }`.
#[macro_export]
macro_rules! map {
    () => { $crate::Map::new() };
    ($($key:expr => $value:expr),+ $(,)?) => {{
        let mut map = $crate::Map::with_capacity([$(stringify!($key)),+].len());
        $(map.insert($key, $value);)+
        map
    }};
}

/// Builds a list [`Value`] from items of mixed types: `list!["a", 1, true]`.
#[macro_export]
macro_rules! list {
    ($($item:expr),* $(,)?) => {
        $crate::Value::List(::std::sync::Arc::new(vec![$($crate::Value::from($item)),*]))
    };
}

/// A text [`Value`] that is allocated once, for a key that every state of a run has.
#[macro_export]
macro_rules! shared {
    ($text:literal) => {{
        static TEXT: ::std::sync::LazyLock<$crate::Value> =
            ::std::sync::LazyLock::new(|| $crate::Value::from($text));
        $crate::Value::clone(&TEXT)
    }};
}
