//! Brings the roster up to date with the key folders, and acts on keys that have gone.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::sync::Arc;

use api::Result;
use proto::MinionId;
use proto::crypto::PublicKey;
use proto::keyfile::clean_pem;
use store::{Change, KeyState};
use tokio::net::unix::pipe;

use super::watch::Watch;
use super::{Changes, Member};
use crate::keys::{Spare, take_rotation_request};
use crate::master::Master;
use crate::native::marks;

/// When it returns, `changes` and everything done to the folders before the call are in force. So a
/// minion whose key `salt-key` has deleted gets no further request served, and no further job.
pub async fn catch_up(master: &Arc<Master>, mut changes: Changes) -> Result<()> {
    let mut watch = master.roster.watch.clone().lock_owned().await;
    watch.collect(&mut changes);
    if changes.is_empty() {
        return Ok(());
    }
    // In no pool, since the changes would be lost if the caller gave up while waiting for a turn.
    let master = master.clone();
    tokio::task::spawn_blocking(move || apply(&master, &mut watch, changes)).await?
}

/// Acts on changes as they happen, so that a rotation does not wait for the next request.
pub async fn follow_folders(master: Arc<Master>) -> Result<()> {
    let Some(alarm) = master.roster.watch.lock().await.alarm() else { return Ok(()) };
    // It is no pipe, but that is tokio's safe way to wait on a descriptor.
    let alarm = pipe::Receiver::from_owned_fd_unchecked(alarm)?;
    loop {
        alarm.readable().await?;
        // This only rearms the alarm: `catch_up` does the reading.
        let _ = alarm.try_io(|| Err::<(), _>(ErrorKind::WouldBlock.into()));
        if let Err(error) = catch_up(&master, Changes::default()).await {
            tracing::error!("Cannot read the keys: {error}");
        }
    }
}

fn apply(master: &Master, watch: &mut Watch, mut changes: Changes) -> Result<()> {
    let mut listed = Ok(());
    if changes.everything {
        watch.renew();
        listed = add_every_id(master, &mut changes.ids);
    }
    let config = &master.config;
    let gone: Vec<_> = changes.ids.iter().filter(|id| reload(master, id)).collect();
    let unspared = |spare: Spare| gone.iter().filter(move |id| !spare.take(config, id));
    let revoked = unspared(Spare::PublishKey).count() > 0 && config.keys.rotate_aes_key;
    let requested =
        (changes.rotation_requested || changes.everything) && take_rotation_request(config);
    if revoked || requested {
        master.rotate_publish_key()?;
    }
    gone.iter().for_each(|id| crate::delivery::withdraw(master, id));
    let erase: Vec<_> =
        unspared(Spare::MinionData).flat_map(|id| Change::forget_minion(id)).collect();
    if !erase.is_empty() && !config.keys.preserve_minion_cache {
        master.store.apply(&erase)?;
    }
    listed
}

fn add_every_id(master: &Master, ids: &mut BTreeSet<MinionId>) -> Result<()> {
    ids.extend(master.roster.members.read().keys().cloned());
    ids.extend(master.roster.unaccepted.lock().iter().cloned());
    for state in [KeyState::Accepted, KeyState::Pending, KeyState::Rejected] {
        ids.extend(master.keys.list(state)?);
    }
    Ok(())
}

/// Returns whether a key that was in force under this id no longer is.
fn reload(master: &Master, id: &MinionId) -> bool {
    let roster = &master.roster;
    // A passing fault, such as a lack of file descriptors, must not erase a minion's data.
    let Ok(found) = master.keys.find(id).inspect_err(|error| tracing::error!("{error}")) else {
        return false;
    };
    match found {
        Some((KeyState::Pending | KeyState::Rejected, _)) => {
            roster.unaccepted.lock().insert(id.clone())
        }
        _ => roster.unaccepted.lock().remove(id),
    };
    let pem =
        found.filter(|(state, _)| *state == KeyState::Accepted).map(|(_, pem)| clean_pem(&pem));
    let known = roster.get(id);
    if let Some(member) = known.as_ref().filter(|member| member.lines.is_marked()) {
        marks::load(&master.config, member);
    }
    if known.as_ref().map(|member| member.key.pem()) == pem.as_deref() {
        return false;
    }
    let key = pem.and_then(|pem| parse(id, &pem));
    if known.as_ref().map(|member| &member.key) == key.as_ref() {
        return false;
    }
    let was_held = master.syndic_of(id).is_some();
    match key.map(|key| enrol(master, id, key)) {
        Some(member) => roster.members.write().insert(id.clone(), member),
        None => roster.members.write().remove(id),
    };
    if let Err(error) = master.follow_key(id, known.is_some(), was_held) {
        tracing::error!("Cannot note what the key of {id} means for the syndics: {error}");
    }
    let Some(known) = known else { return false };
    known.lines.revoke();
    marks::clear(&master.config, id);
    true
}

fn parse(id: &MinionId, pem: &str) -> Option<PublicKey> {
    // An empty file is one that `cp` has only just made.
    let parsed = (!pem.is_empty()).then(|| PublicKey::from_pem(pem))?;
    parsed
        .inspect_err(|error| tracing::error!("The accepted key of {id} is of no use: {error}"))
        .ok()
}

fn enrol(master: &Master, id: &MinionId, key: PublicKey) -> Arc<Member> {
    let member = Member::new(id.clone(), key);
    marks::load(&master.config, &member);
    if let Err(error) = member.load_data(master) {
        tracing::error!("Cannot read the grains and pillar of {id}: {error}");
    }
    Arc::new(member)
}
