//! The functions of `salt-run`, which work on the master, and the jobs that they run as.
//!
//! They reach minions and the event bus through [`api::Fleet`], and open the master's store
//! themselves, so most of them work while the daemon is stopped.

mod cache;
mod calls;
mod doc;
mod drift;
mod events;
mod fileserver;
mod follow;
mod git_pillar;
mod history;
pub mod job;
mod jobs;
mod manage;
mod mine;
pub mod minions;
mod orchestrate;
mod pillar;
mod presence;
mod report;
mod salt;
mod shared_store;
mod survey;
mod test;

use api::Module;
pub use orchestrate::resumable;

/// Every module of runners.
#[rustfmt::skip]
pub static RUNNERS: &[Module] = &[
    cache::MODULE,
    doc::MODULE,
    drift::MODULE,
    events::EVENT_MODULE,
    events::STATE_MODULE,
    fileserver::MODULE,
    follow::MODULE,
    git_pillar::MODULE,
    jobs::MODULE,
    manage::MODULE,
    mine::MODULE,
    minions::MATCH_MODULE,
    orchestrate::MODULE,
    pillar::MODULE,
    presence::MODULE,
    report::MODULE,
    salt::CONFIG_MODULE,
    salt::MODULE,
    shared_store::MODULE,
    survey::MODULE,
    test::ERROR_MODULE,
    test::MODULE,
];

/// The execution functions that call on a master.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    calls::MODULE,
    orchestrate::MASTERLESS_MODULE,
];
