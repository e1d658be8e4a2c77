//! `x509.private_key_managed`.

use api::{Args, Error, Plan, Probe, Result, State};
use value::{Map, map};

use super::file::{Finding, ManagedFile, changes, only};
use crate::input::Encoding;
use crate::key::{Kind, PrivateKey, Unreadable};

/// Keeps a private key in a file, by default with mode 0400.
#[derive(Args)]
#[args(
    state = "x509.private_key_managed",
    unsupported("pkcs12_encryption_compat"),
    inert("cipher", "verbose", "text")
)]
pub struct PrivateKeyManaged {
    /// The file.
    name: String,
    /// `rsa`, `ec` or `ed25519`.
    #[default("rsa")]
    algo: String,
    /// Its bits: 2048 (the default), 3072 or 4096 for `rsa`; 256 (the default), 384 or 521 for `ec`.
    keysize: Option<usize>,
    /// Encrypts it with this.
    passphrase: Option<String>,
    /// `pem` or `der`.
    #[default("pem")]
    encoding: String,
    /// Makes a new key in every run. With `prereq`, that is one for each new certificate.
    new: bool,
    /// Replaces a file that cannot be read as a key with this passphrase.
    overwrite: bool,
    /// The older name of `keysize`.
    bits: Option<usize>,
    /// Arguments of `file.managed`: `user`, `group`, `mode`, `makedirs` ….
    #[keywords]
    others: Map,
}

impl State for PrivateKeyManaged {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let mut file = ManagedFile::strict(&self.name, &self.others)?;
        if !file.arguments.get("mode").is_some_and(value::Value::is_truthy) {
            file.arguments.insert("mode", "0400");
        }
        let kind = Kind::named(&self.algo, self.bits.or(self.keysize))?;
        let encoding = Encoding::named(&self.encoding, Encoding::PLAIN)?;
        Ok(Plan::delegate(move |cx| {
            file.manage(cx, "private key", |content| self.examine(content, kind, encoding))
        }))
    }
}

impl PrivateKeyManaged {
    fn examine(
        &self,
        content: Option<&[u8]>,
        kind: Kind,
        encoding: Encoding,
    ) -> Result<Finding<'_>> {
        let (changes, current) = match content {
            None => (map! { "created" => &self.name }, None),
            Some(_) if self.new => (map! { "replaced" => &self.name }, None),
            Some(bytes) => self.compare(bytes, kind, encoding)?,
        };
        let kept = current.filter(|_| only(&changes, &["encoding", "passphrase"]));
        let make = move || {
            kept.map_or_else(|| PrivateKey::generate(kind), Ok)?
                .encode(encoding, self.passphrase.as_deref())
        };
        Ok(Finding { changes, replaces: content.is_some(), make: Box::new(make) })
    }

    fn compare(
        &self,
        bytes: &[u8],
        wanted: Kind,
        encoding: Encoding,
    ) -> Result<(Map, Option<PrivateKey>)> {
        let decoded = PrivateKey::decode(bytes, self.passphrase.as_deref());
        let lacks_passphrase = matches!(decoded, Err(Unreadable::NeedlessPassphrase));
        let (key, found_in) =
            match if lacks_passphrase { PrivateKey::decode(bytes, None) } else { decoded } {
                Ok(found) => found,
                // A key that only we cannot read is not to be thrown away.
                Err(why) if !self.overwrite || why == Unreadable::Unsupported => {
                    return Err(refusal(why));
                }
                Err(Unreadable::NoKey) => return Ok((map! { "created" => &self.name }, None)),
                Err(_) => {
                    return Ok((map! { "passphrase" => true, "created" => &self.name }, None));
                }
            };
        let found = key.public().kind();
        let changes = changes([
            (lacks_passphrase, "passphrase", true.into()),
            (found.algo != wanted.algo, "algo", wanted.algo.into()),
            (found.algo == wanted.algo && found.size != wanted.size, "keysize", wanted.size.into()),
            (found_in != encoding, "encoding", encoding.name().into()),
        ]);
        Ok((changes, Some(key)))
    }
}

fn refusal(why: Unreadable) -> Error {
    Error::new(match why {
        Unreadable::WrongPassphrase => {
            "The provided passphrase cannot decrypt the private key. Pass overwrite: true to force regeneration"
        }
        Unreadable::NeedsPassphrase => {
            "The existing file is encrypted. Pass overwrite: true to force regeneration without passphrase"
        }
        Unreadable::NoKey => {
            "The existing file does not seem to be a private key formatted as DER or PEM. \
             Pass overwrite: true to force regeneration"
        }
        other => return other.into(),
    })
}
