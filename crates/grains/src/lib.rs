//! Collects facts about this machine.
