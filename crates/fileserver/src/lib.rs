//! Serves salt:// paths from local roots.
