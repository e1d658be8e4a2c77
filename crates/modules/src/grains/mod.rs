//! `grains.*`: reading the host's grains, and keeping custom ones in the `grains` file.

mod read;
mod write;

use api::Module;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("grains", &[
    read::EQUALS, read::FILTER_BY, read::GET, read::GET.alias("grains.fetch"), read::HAS_VALUE,
    read::ITEM, read::ITEMS, read::LS,
    write::APPEND, write::DELKEY, write::DELVAL, write::REMOVE, write::SET, write::SETVAL,
    write::SETVALS,
]);

pub(crate) use read::find;
