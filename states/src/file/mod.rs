//! The `file` states.

mod accumulated;
pub(crate) mod args;
mod cache;
mod clean;
mod directory;
mod edit;
mod inline;
mod keyvalue;
mod managed;
pub(crate) mod origin;
mod patch;
mod placement;
mod presence;
mod recurse;
mod serialize;
mod special;
mod symlink;
mod texts;
mod tidy;
mod transfer;
mod tree;

use api::{Module, Outcome, Plan};
use value::list;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("file", &[
    managed::Managed::STATE,
    directory::Directory::STATE,
    presence::Absent::STATE,
    presence::Exists::STATE,
    presence::Missing::STATE,
    symlink::Symlink::STATE,
    recurse::Recurse::STATE,
    accumulated::Accumulated::STATE,
    edit::Replace::STATE,
    edit::BlockReplace::STATE,
    edit::Line::STATE,
    edit::Comment::STATE,
    edit::Uncomment::STATE,
    texts::Append::STATE,
    texts::Prepend::STATE,
    keyvalue::KeyValue::STATE,
    serialize::Serialize::STATE,
    patch::Patch::STATE,
    transfer::Copy::STATE,
    transfer::Rename::STATE,
    transfer::Hardlink::STATE,
    special::Touch::STATE,
    special::Mknod::STATE,
    special::Decode::STATE,
    tidy::Tidied::STATE,
    tidy::Pruned::STATE,
    tidy::RetentionSchedule::STATE,
    cache::Cached::STATE,
    cache::NotCached::STATE,
]);

/// The same plan, with whatever it reports passed through `adjust`.
fn adjusted<'a>(plan: Plan<'a>, adjust: impl Fn(Outcome) -> Outcome + 'a) -> Plan<'a> {
    match plan {
        Plan::Done(outcome) => Plan::Done(adjust(outcome)),
        Plan::Change { preview, apply } => {
            Plan::change(adjust(preview), move |cx| apply(cx).map(adjust))
        }
        Plan::Delegate(run) => Plan::delegate(move |cx| run(cx).map(adjust)),
    }
}

fn with_warning<'a>(plan: Plan<'a>, warning: &'a str) -> Plan<'a> {
    adjusted(plan, move |outcome| outcome.with_extra("warnings", list![warning]))
}
