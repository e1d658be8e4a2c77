//! As much of the age format as SOPS uses for a data key: one short message to X25519 recipients.

use api::{Context, Result, bail};
use curve25519_dalek::MontgomeryPoint;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use ring::{hkdf, hmac};
use value::base64;

const VERSION: &str = "age-encryption.org/v1";
const KEY_PREFIX: &str = "AGE-SECRET-KEY-1";
/// The counter of the first chunk, and the mark of the last.
const ONLY_CHUNK: [u8; 12] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1];

/// A private key.
pub struct Identity([u8; 32]);

impl Identity {
    /// The keys in a key file, which has one to a line, and comments.
    pub fn read_all(text: &str) -> Result<Vec<Self>> {
        let lines = (1..).zip(text.lines().map(str::trim));
        let keys = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        keys.map(|(number, line)| {
            let bytes = bech32::decode(line).ok().filter(|_| line.starts_with(KEY_PREFIX));
            let key = bytes.and_then(|(_, bytes)| bytes.try_into().ok()).map(Self);
            key.context(|| format!("line {number} is not a key that starts with {KEY_PREFIX}"))
        })
        .collect()
    }

    fn file_key(&self, share: &str, wrapped: &str) -> Option<Vec<u8>> {
        let share = MontgomeryPoint(unpadded(share)?.try_into().ok()?);
        let agreed = Some(share.mul_clamped(self.0).0).filter(|it| *it != [0; 32])?;
        let salt = [share.0, MontgomeryPoint::mul_base_clamped(self.0).0].concat();
        unseal(&derive(&agreed, &salt, &format!("{VERSION}/X25519")), [0; 12], unpadded(wrapped)?)
    }
}

/// `None` if the message is for none of these keys.
pub fn decrypt(armoured: &str, identities: &[Identity]) -> Result<Option<Vec<u8>>> {
    let lines = armoured.lines().map(str::trim).filter(|line| !line.starts_with("-----"));
    let message = base64::decode(lines.collect::<String>().as_bytes()).unwrap_or_default();
    let Some((header, signature, payload)) = split(&message) else {
        bail!("its data key is not an age message");
    };
    let lines = Vec::from_iter(header.lines());
    let stanzas =
        lines.windows(2).filter_map(|it| Some((it[0].strip_prefix("-> X25519 ")?, it[1])));
    let mut keys = stanzas.flat_map(|(share, wrapped)| {
        identities.iter().filter_map(move |identity| identity.file_key(share, wrapped))
    });
    let Some(file_key) = keys.next() else { return Ok(None) };
    let signer = hmac::Key::new(hmac::HMAC_SHA256, &derive(&file_key, &[], "header"));
    let payload = hmac::verify(&signer, header.as_bytes(), &signature).ok().and_then(|()| {
        let (salt, chunk) = payload.split_at_checked(16)?;
        unseal(&derive(&file_key, salt, "payload"), ONLY_CHUNK, chunk.into())
    });
    payload.context(|| "its data key is damaged").map(Some)
}

/// The header as far as it is signed, its signature, and the payload.
fn split(message: &[u8]) -> Option<(&str, Vec<u8>, &[u8])> {
    let end = message.windows(5).position(|bytes| bytes == b"\n--- ")? + "\n---".len();
    let header = std::str::from_utf8(&message[..end]).ok()?;
    let mut rest = message[end + 1..].splitn(2, |byte| *byte == b'\n');
    let signature = unpadded(std::str::from_utf8(rest.next()?).ok()?)?;
    (header.lines().next() == Some(VERSION)).then_some((header, signature, rest.next()?))
}

fn unpadded(text: &str) -> Option<Vec<u8>> {
    base64::decode(format!("{text}{}", "=".repeat((4 - text.len() % 4) % 4)).as_bytes())
}

fn derive(secret: &[u8], salt: &[u8], purpose: &str) -> [u8; 32] {
    let (mut key, purpose) = ([0; 32], [purpose.as_bytes()]);
    let source = hkdf::Salt::new(hkdf::HKDF_SHA256, salt).extract(secret);
    let filled = source.expand(&purpose, hkdf::HKDF_SHA256).and_then(|it| it.fill(&mut key));
    filled.map(|()| key).expect("SHA-256 gives 32 bytes")
}

fn unseal(key: &[u8], nonce: [u8; 12], mut sealed: Vec<u8>) -> Option<Vec<u8>> {
    let key = LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, key).ok()?);
    let nonce = Nonce::assume_unique_for_key(nonce);
    key.open_in_place(nonce, Aad::empty(), &mut sealed).ok().map(|plain| plain.to_vec())
}
