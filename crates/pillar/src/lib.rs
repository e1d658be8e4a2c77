//! Compiles one minion's pillar.
