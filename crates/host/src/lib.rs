//! File, process and account operations that functions and states share.
