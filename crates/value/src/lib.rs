//! Ordered, Python-like data and the formats that carry it.
//!
//! [`Value`] is what functions take and return, what states are made of and what crosses the wire.
//! It compares, hashes and prints as the same data would in Python, because users' trees and
//! scripts can see all three.

mod compare;
mod convert;
mod from_value;
mod map;
pub mod repr;
mod value;

pub use from_value::{ConvertError, FromValue, OneOrMany};
pub use map::{Key, Map};
pub use value::Value;

/// Builds a [`Map`]: `map! { "name" => "nginx", "pid" => 42 }`.
#[macro_export]
macro_rules! map {
    () => { $crate::Map::new() };
    ($($key:expr => $value:expr),+ $(,)?) => {{
        let mut map = $crate::Map::new();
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
