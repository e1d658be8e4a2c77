//! Publishes jobs and gathers their returns.
