//! Python's regular expressions and shell globs.
