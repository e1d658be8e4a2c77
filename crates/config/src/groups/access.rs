use std::time::Duration;

use value::{Map, Value, list, map};

use crate::setting::settings;

settings! {
    /// Access control
    pub struct Access for Master {
        /// What each local user may run, and on which minions.
        publisher_acl: Map = map! {},
        /// `users` who may publish nothing, and `modules` that nobody may publish.
        publisher_acl_blacklist: Map = map! {},
        /// Holds someone who uses `sudo` to their own `publisher_acl` rules.
        sudo_acl: bool = false,
        /// For `pam` and `file` logins, the rules of each user, and of each group written `name%`.
        external_auth: Map = map! {},
        /// Gives the `*` rules in `external_auth` also to users who have rules of their own.
        permissive_acl: bool = false,
        /// The seconds for which a login token is good.
        token_expire: Duration = 43_200,
        /// Lets users choose that time: `True`, or a list of users for each kind of login.
        token_expire_user_override: Value = false,
        /// What minions may publish to each other, by a regular expression for the sender's id.
        peer: Map = map! {},
        /// The runners that minions may call, likewise.
        peer_run: Map = map! {},
        /// The mine entries that minions may read, likewise. Without it, they may read any.
        mine_get: Option<Map> = (),
    }
}

settings! {
    /// Reactor
    pub struct Reactor for Master {
        /// Globs for event tags, each with the SLS files that react; or a YAML file with that list.
        reactor: Value = list![],
        /// How many events may wait for the reactor. Further ones are logged and dropped.
        reactor_worker_hwm: usize = 10_000,
    }
}
