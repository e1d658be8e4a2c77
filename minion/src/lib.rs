//! The minion: its link to the master and the jobs it supervises.
