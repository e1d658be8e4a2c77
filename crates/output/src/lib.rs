//! Outputters: a value in, text out.
