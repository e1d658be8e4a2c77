//! Salt's wire protocol: messages, cryptography and the ZeroMQ transport.
