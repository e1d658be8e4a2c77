//! Load on a real master from simulated minions. They hold keys and connections of their own and
//! speak the real protocols, but all live in this process and know only a few functions.

mod crowd;
mod facts;
mod keys;
mod minion;
mod native;
mod salt;
mod steps;
mod trial;
mod usage;

pub use steps::Step;
pub use trial::Trial;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    Native,
    Salt,
}

/// The size and kind of a simulated fleet.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub minions: usize,
    pub wire: Wire,
    /// How many files each minion's pillar is rendered from.
    pub pillar_files: usize,
    /// How many jobs [`Step::Soak`] sends.
    pub jobs: usize,
}
