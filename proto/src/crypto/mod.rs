//! The cryptographic pieces of Salt's protocol. Only native mode's Noise names another cipher.

mod algorithm;
mod rsa;
mod seal;

pub use algorithm::{Algorithms, EncAlgo, SigAlgo};
pub use seal::{Nonce, SealKey};
use subtle::ConstantTimeEq;

pub use self::rsa::{PrivateKey, PublicKey};

/// Compares secrets in a time that does not depend on where they differ.
pub fn same_secret(left: &[u8], right: &[u8]) -> bool {
    left.ct_eq(right).into()
}

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    // On Linux this blocks until the kernel can serve it, and nothing is safe to do without it.
    getrandom::fill(&mut bytes).expect("the kernel supplies random bytes");
    bytes
}

#[cfg(test)]
pub(crate) mod test_keys {
    use std::sync::LazyLock;

    use super::PrivateKey;

    pub static MASTER: LazyLock<PrivateKey> = LazyLock::new(|| PrivateKey::generate(2048).unwrap());
    pub static MINION: LazyLock<PrivateKey> = LazyLock::new(|| PrivateKey::generate(2048).unwrap());
}
