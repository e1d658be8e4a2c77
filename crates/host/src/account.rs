//! Users and groups: names to ids and back.

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use sys::account::{Group, User, effective_gid, effective_uid, is_root};

/// The id of a user who is given by name or by number. A number need not have an account.
pub fn uid(user: &str) -> Option<u32> {
    User::by_name(user).map(|user| user.uid).or_else(|| user.parse().ok())
}

/// The id of a group that is given by name or by number. A number need not have an entry.
pub fn gid(group: &str) -> Option<u32> {
    Group::by_name(group).map(|group| group.gid).or_else(|| group.parse().ok())
}

pub fn user_name(uid: u32) -> Option<String> {
    User::by_uid(uid).map(|user| user.name)
}

pub fn group_name(gid: u32) -> Option<String> {
    Group::by_gid(gid).map(|group| group.name)
}

/// The name of the user that we run as, or the number if there is no account for it.
pub fn current_user_name() -> String {
    user_name(effective_uid()).unwrap_or_else(|| effective_uid().to_string())
}

/// The names of all of a user's groups, the primary one included.
pub fn group_names(user: &User) -> BTreeSet<String> {
    user.group_ids().into_iter().filter_map(group_name).collect()
}

/// Replaces a leading `~` or `~user` with that home directory, where there is one.
pub fn expand_home(path: &str) -> PathBuf {
    let Some(rest) = path.strip_prefix('~') else { return path.into() };
    let (name, tail) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match name {
        "" => std::env::home_dir(),
        _ => User::by_name(name).map(|user| user.home),
    };
    match (home, tail.trim_start_matches('/')) {
        (None, _) => path.into(),
        (Some(home), "") => home,
        (Some(home), tail) => home.join(tail),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_numbers_both_resolve() {
        assert_eq!((uid("root"), uid("54321"), uid("no such user")), (Some(0), Some(54321), None));
        assert_eq!(user_name(0).as_deref(), Some("root"));
        assert!(User::all().iter().any(|user| user.name == "root"));
        assert!(Group::all().iter().any(|group| group.gid == 0));
    }

    #[test]
    fn only_known_homes_are_expanded() {
        assert_eq!(expand_home("~root/a"), User::by_uid(0).unwrap().home.join("a"));
        assert_eq!(expand_home("~no-such-user/a"), PathBuf::from("~no-such-user/a"));
        assert_eq!(expand_home("/a/~"), PathBuf::from("/a/~"));
    }
}
