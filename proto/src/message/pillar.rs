//! The reply to a pillar request, which is encrypted for the minion's own key and signed.

use value::{Map, Value, map};

use super::fields::{field, into_map, unpack_map};
use super::{Blob, Opened, Outgoing, pack, unpack};
use crate::crypto::{Nonce, PrivateKey, PublicKey, SealKey};
use crate::{Error, Result};

impl Opened {
    /// The reply frame for [`Request::Pillar`](super::Request). On Salt's wire it costs a
    /// private-key operation.
    pub fn pillar_reply(
        &self,
        pillar: &Map,
        master: &PrivateKey,
        minion: &PublicKey,
    ) -> Result<Vec<u8>> {
        if self.is_native() {
            return Ok(pack(&pillar.into()));
        }
        let key = SealKey::generate();
        let wrapped = Value::bytes(minion.wrap(self.algorithms.enc, key.text().as_bytes())?);
        let data =
            pack(&map! { "key" => &wrapped, "pillar" => pillar, "nonce" => self.nonce }.into());
        let signature = Value::bytes(master.sign(self.algorithms.sig, &data)?);
        let signed = map! { "data" => Value::bytes(data), "sig" => signature };
        let sealed = Value::bytes(key.seal(&signed.into(), None));
        Ok(pack(&map! { "key" => wrapped, "pillar" => sealed }.into()))
    }
}

impl Outgoing {
    /// [`Error::WrongKey`] means that the master no longer has our session key.
    pub fn open_pillar(
        &self,
        frame: &[u8],
        minion: &PrivateKey,
        master: &PublicKey,
    ) -> Result<Map> {
        let outer = into_map(unpack(frame)?).ok().filter(|outer| outer.contains_key("key"));
        let Some(outer) = outer else {
            // What Salt's master sends, under the session key, when its handler has crashed.
            self.open_reply(frame)?;
            return Err(Error::malformed("the master sent no pillar; its log may say why"));
        };
        let wrapped: Blob = field(&outer, "key")?;
        let key = SealKey::from_text(minion.unwrap(self.algorithms.enc, &wrapped)?)?;
        let signed = into_map(key.open(&field::<Blob>(&outer, "pillar")?, None)?)?;
        let data: Blob = field(&signed, "data")?;
        if !master.verify(self.algorithms.sig, &data, &field::<Blob>(&signed, "sig")?) {
            return Err(Error::Unverified("the pillar's signature"));
        }
        let data = unpack_map(&data)?;
        if field::<Blob>(&data, "key")? != wrapped || field::<Nonce>(&data, "nonce")? != self.nonce
        {
            return Err(Error::Unverified("the pillar's key and nonce"));
        }
        field(&data, "pillar")
    }
}
