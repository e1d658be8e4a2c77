//! Jinja's filters and Salt's.

mod combinatorics;
mod data;
mod dates;
mod host;
mod html;
mod network;
mod numbers;
pub mod regex;
mod select;
mod sequences;
mod serialize;
pub mod sets;
mod text;
mod xml;

pub use serialize::{double_quoted, dump_json, load};

use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{Fault, Res};
use crate::obj::Obj;

pub type Filter = fn(&Vm, Obj, Call<'_>) -> Res<Obj>;

type Table = &'static [(&'static str, Filter)];

const TABLES: &[Table] = &[
    serialize::FILTERS,
    text::FILTERS,
    sequences::FILTERS,
    regex::FILTERS,
    numbers::FILTERS,
    select::FILTERS,
    data::FILTERS,
    sets::FILTERS,
    network::FILTERS,
    host::FILTERS,
    dates::FILTERS,
    html::FILTERS,
    combinatorics::FILTERS,
    xml::FILTERS,
];

pub fn names() -> impl Iterator<Item = &'static str> {
    TABLES.iter().copied().flatten().map(|(name, _)| *name)
}

pub fn find(name: &str) -> Res<Filter> {
    let found = TABLES.iter().copied().flatten().find(|(known, _)| *known == name);
    let unknown = || Fault::syntax(format!("No filter named '{name}'.")).suggesting(name, names());
    found.map(|(_, filter)| *filter).ok_or_else(unknown)
}

/// A filter that takes no arguments: `plain!(|value| …)`, where the body gives a `Res`.
macro_rules! plain {
    (|$value:ident| $body:expr) => {
        |_, $value, call| {
            call.none()?;
            $crate::fault::Res::map($body, $crate::obj::Obj::from)
        }
    };
}

use plain;

/// A filter that is an execution function, called with the value as its first argument.
fn by_function(vm: &Vm, function: &str, value: Obj, mut call: Call<'_>) -> Res<Obj> {
    call.positional.insert(0, value);
    Ok(vm.cx.call(function, call.to_args()?)?.into())
}
