//! The master: authentication, requests and the event bus.
