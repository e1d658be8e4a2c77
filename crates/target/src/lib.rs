//! Parses a target and matches it against one minion's data.
