//! The owners that a job has looked up.
//!
//! A lookup costs more than all the rest of an idle state, so it is repeated only when an account
//! database's file has changed. One that found nothing is always repeated.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use parking_lot::Mutex;
use value::Value;

use super::{Owner, group_name, user_name};
use crate::account::{self, User};

const USERS: &str = "/etc/passwd";
const GROUPS: &str = "/etc/group";

/// The inode and change time of an account database.
type Version = Option<(u64, i64, i64)>;

/// A user and a group.
pub type Owners = [Option<Owner>; 2];

type Known<Question, Versions, Answer> = Mutex<HashMap<Question, (Versions, Answer)>>;

#[derive(Default)]
pub struct KnownOwners {
    /// By a database and a name in it.
    ids: Known<(&'static str, Value), Version, u32>,
    /// By the user and the group that were given, and our own id.
    completed: Known<[Value; 3], [Version; 2], Owners>,
}

impl KnownOwners {
    pub fn given(&self, user: &Value, group: &Value) -> Owners {
        [self.owner(user, USERS, account::uid), self.owner(group, GROUPS, account::gid)]
    }

    /// Without a user, ours; without a group, the user's own.
    pub fn completed(&self, user: &Value, group: &Value) -> Owners {
        let uid = Value::from(account::effective_uid());
        let (key, versions) = ([user.clone(), group.clone(), uid], [USERS, GROUPS].map(version));
        if let Some((_, owners)) = self.completed.lock().get(&key).filter(|it| it.0 == versions) {
            return owners.clone();
        }
        let user = if user.is_null() { user_name(account::effective_uid()) } else { user.clone() };
        let group = if group.is_null() { primary_group(&user) } else { group.clone() };
        let owners = self.given(&user, &group);
        let is_named = |owner: &Owner| owner.id.is_some() && owner.given.as_str().is_some();
        if owners.iter().all(|owner| owner.as_ref().is_some_and(is_named)) {
            self.completed.lock().insert(key, (versions, owners.clone()));
        }
        owners
    }

    fn owner(
        &self,
        given: &Value,
        database: &'static str,
        look_up: fn(&str) -> Option<u32>,
    ) -> Option<Owner> {
        let id = match given {
            Value::Int(number) => u32::try_from(*number).ok(),
            _ if !given.is_truthy() => return None,
            _ => {
                let (key, version) = ((database, given.clone()), version(database));
                let known = self.ids.lock().get(&key).filter(|it| it.0 == version).map(|it| it.1);
                known.or_else(|| {
                    look_up(&given.to_string())
                        .inspect(|id| _ = self.ids.lock().insert(key, (version, *id)))
                })
            }
        };
        Some(Owner { given: given.clone(), id })
    }
}

fn version(database: &str) -> Version {
    Path::new(database).metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()))
}

/// Ours, for a user who has no account.
fn primary_group(user: &Value) -> Value {
    let account = account::uid(&user.to_string()).and_then(User::by_uid);
    group_name(account.map_or_else(account::effective_gid, |it| it.gid))
}
