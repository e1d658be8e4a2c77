//! The master's data: keys, jobs and what it knows of minions.
