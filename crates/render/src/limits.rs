//! Bounds on what one render may do. All are far above real use: pillar is rendered on the master,
//! where a runaway template must cost one error and nothing more.

use crate::fault::{Res, fail};

/// Macros, includes and imports inside one another.
pub const CALL_DEPTH: u32 = 200;
/// Lists and dicts inside one another, when printing, comparing or converting.
pub const DATA_DEPTH: u32 = 200;
/// Tokens in one chain of operators, and `elif`s in open `if`s: the parser recurses on both.
pub const CHAIN: usize = 2000;
/// Loop passes and macro calls in one render.
pub const STEPS: u64 = 20_000_000;
/// Jinja's own bound.
pub const RANGE: usize = 100_000;
const TEXT_BYTES: usize = 64 << 20;
const ITEMS: usize = 2_000_000;

pub fn text(bytes: usize) -> Res<()> {
    if bytes > TEXT_BYTES {
        fail!("the template makes more than {} MiB of text", TEXT_BYTES >> 20);
    }
    Ok(())
}

pub fn items(count: usize) -> Res<()> {
    if count > ITEMS {
        fail!("the template makes a collection of more than {ITEMS} items");
    }
    Ok(())
}

/// The depth of an item inside a container at `depth`.
pub fn inside(depth: u32) -> Res<u32> {
    if depth >= DATA_DEPTH {
        fail!("data is nested more than {DATA_DEPTH} deep, or contains itself");
    }
    Ok(depth + 1)
}

/// Runs `work` with enough stack for one level of anything above, whatever thread this is.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    with_stack_for_chain(0, work)
}

/// The same, with room for the parser to recurse over a chain of this length.
pub fn with_stack_for_chain<T>(length: usize, work: impl FnOnce() -> T) -> T {
    let needed = (2 << 20) + length * (8 << 10);
    stacker::maybe_grow(needed, needed + (14 << 20), work)
}

/// Frees a container's contents, which a loop can nest to any depth.
pub fn dispose<T>(contents: T) {
    stacker::maybe_grow(64 << 10, 1 << 20, || drop(contents));
}
