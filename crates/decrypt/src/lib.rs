//! Opens gpg and SOPS data with the keys that a minion may use.
//!
//! The minion is the context's `id`, which a master takes from the key that signed the request.
//! All that is opened is noted as a secret of the job.

mod age;
pub mod gpg;
pub mod sops;
pub mod tenants;
