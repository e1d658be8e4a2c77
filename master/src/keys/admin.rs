//! What an operator does to keys. It works on the folders, whether or not the daemon is running.

use std::collections::BTreeSet;

use api::{Context, Result, bail};
use config::Config;
use proto::MinionId;
use proto::crypto::PublicKey;
use proto::event::{Event, Sockets, Writer};
use store::{Change, KeyDir, KeyState};
use value::{Map, Value, map};

use super::notes::{Spare, request_rotation};

/// Keys by state. As a value it is Salt's listing: each folder's name with its ids.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selection(pub Vec<(KeyState, Vec<MinionId>)>);

impl Selection {
    pub fn from_listing(listing: &Map) -> Result<Self> {
        let read = |(folder, ids): (&Value, &Value)| {
            let state = folder.as_str().and_then(KeyState::from_folder);
            let state = state.context(|| format!("'{folder}' is not a folder of keys"))?;
            Ok((state, ids.to::<value::OneOrMany<MinionId>>().context(|| folder)?.0))
        };
        listing.iter().map(read).collect::<Result<_>>().map(Self)
    }

    pub fn listing(&self) -> Map {
        self.0.iter().map(|(state, ids)| (state.folder(), ids.as_slice())).collect()
    }

    pub fn keys(&self) -> impl Iterator<Item = (KeyState, &MinionId)> {
        self.0.iter().flat_map(|(state, ids)| ids.iter().map(|id| (*state, id)))
    }

    /// Only the keys in these states, in this order.
    #[must_use]
    pub fn within(&self, states: &[KeyState]) -> Self {
        let of = |wanted| self.0.iter().filter(move |(state, _)| state == wanted).cloned();
        Self(states.iter().flat_map(of).collect())
    }
}

pub struct KeyAdmin<'a> {
    config: &'a Config,
    pub keys: KeyDir,
}

impl<'a> KeyAdmin<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, keys: KeyDir::new(&config.common.pki_dir) }
    }

    pub fn list(&self, states: &[KeyState]) -> Result<Selection> {
        let list = |state: &KeyState| Ok((*state, self.keys.list(*state)?));
        states.iter().map(list).collect::<Result<_>>().map(Selection)
    }

    /// The keys whose ids are wanted, without the states that have none.
    pub fn select(&self, wanted: impl Fn(&str) -> bool) -> Result<Selection> {
        let mut found = self.list(&KeyState::ALL)?;
        found.0.retain_mut(|(_, ids)| {
            ids.retain(|id| wanted(id));
            !ids.is_empty()
        });
        Ok(found)
    }

    /// Where the ids of an earlier selection are now.
    pub fn select_again(&self, earlier: &Selection) -> Result<Selection> {
        let ids: BTreeSet<_> = earlier.keys().map(|(_, id)| id.as_str()).collect();
        self.select(|id| ids.contains(id))
    }

    /// A key that is no RSA key stays where it is.
    pub fn accept(&self, keys: &Selection) -> Result<()> {
        self.change(keys, "accepted", |from, id, pem| match PublicKey::from_pem(pem) {
            Ok(_) => self.shift(from, KeyState::Accepted, id, pem),
            Err(_) => {
                tracing::error!("Unable to accept invalid key for {id}.");
                Ok(false)
            }
        })
    }

    pub fn reject(&self, keys: &Selection) -> Result<()> {
        self.change(keys, "rejected", |from, id, pem| self.shift(from, KeyState::Rejected, id, pem))
    }

    pub fn delete(&self, keys: &Selection) -> Result<()> {
        self.change(keys, "delete", |from, id, _| {
            if from == KeyState::Accepted {
                self.leave_notes(id)?;
            }
            Ok(self.keys.remove(from, id)?)
        })
    }

    /// Files a key as accepted. Returns false, and does nothing, if the id has one and may keep it.
    pub fn install(&self, id: &MinionId, pem: &str, replace: bool) -> Result<bool> {
        if KeyDir::id_of(id).is_none() {
            bail!("'{id}' is not a valid minion id: it starts with a dot");
        }
        let _alone = self.keys.lock()?;
        let free = replace || self.keys.find(id)?.is_none();
        free.then(|| self.keys.put(KeyState::Accepted, id, pem)).transpose()?;
        Ok(free)
    }

    fn shift(&self, from: KeyState, to: KeyState, id: &MinionId, pem: &str) -> Result<bool> {
        if self.keys.read(KeyState::Accepted, id)?.is_some() {
            self.leave_notes(id)?;
        }
        self.keys.put(to, id, pem)?;
        self.keys.remove(from, id)?;
        Ok(true)
    }

    fn leave_notes(&self, id: &MinionId) -> Result<()> {
        let settings = &self.config.keys;
        let wishes = [
            (Spare::PublishKey, !settings.rotate_aes_key),
            (Spare::MinionData, settings.preserve_minion_cache),
        ];
        let mut wished = wishes.iter().filter(|(_, wished)| *wished && self.has_cache());
        wished.try_for_each(|(spare, _)| spare.ask(self.config, id))
    }

    /// Applies `change` to each key that is still there, and announces those that it reports done.
    fn change(
        &self,
        keys: &Selection,
        act: &str,
        change: impl Fn(KeyState, &MinionId, &str) -> Result<bool>,
    ) -> Result<()> {
        let mut bus = Writer::connect(&Sockets::of_master(&self.config.common.sock_dir)).ok();
        if bus.is_none() && self.config.master.store_url.is_some() {
            tracing::warn!("The other masters learn of this only when the master here is running");
        }
        let mut revoked = Vec::new();
        let changed = keys.keys().try_for_each(|(state, id)| {
            let alone = self.keys.lock()?;
            let Some(pem) = self.keys.read(state, id)? else { return Ok(()) };
            let accepted = self.keys.read(KeyState::Accepted, id)?;
            let done = change(state, id, &pem)?;
            if accepted.is_some() && self.keys.read(KeyState::Accepted, id)? != accepted {
                revoked.push(id);
            }
            drop(alone);
            if done {
                announce(&mut bus, act, id, pem);
            }
            Ok(())
        });
        self.withdraw(&revoked).and(changed)
    }

    /// The daemon would do this itself, if it were running and were ours.
    fn withdraw(&self, revoked: &[&MinionId]) -> Result<()> {
        if revoked.is_empty() || !self.has_cache() {
            return Ok(());
        }
        if self.config.keys.rotate_aes_key {
            request_rotation(self.config)?;
        }
        if !self.config.keys.preserve_minion_cache {
            let erase: Vec<_> = revoked.iter().flat_map(|id| Change::forget_minion(id)).collect();
            let erased = store::open(self.config).and_then(|store| store.apply(&erase));
            erased
                .context(|| "The keys have gone from this host, but the store does not know yet")?;
        }
        Ok(())
    }

    fn has_cache(&self) -> bool {
        self.config.common.cachedir.is_dir()
    }
}

fn announce(bus: &mut Option<Writer>, act: &str, id: &MinionId, pem: String) {
    let mut data = map! { "result" => true, "act" => act, "id" => id };
    if act != "delete" {
        data.insert("pub", pem);
    }
    if let Some(Err(error)) = bus.as_mut().map(|bus| bus.fire(&Event::stamped("salt/key", data))) {
        tracing::warn!("The master did not take the salt/key event for {id}: {error}");
        *bus = None;
    }
}
