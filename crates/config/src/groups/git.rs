use std::time::Duration;

use value::{OneOrMany, Value, list};

use crate::setting::settings;

settings! {
    /// Files from git
    pub struct Gitfs for Minion, Master {
        /// The repositories, in the order that they are searched. Each is a URL, alone or with a list of
        /// settings of its own, which are those below without `gitfs_`, and `name` and `all_saltenvs`.
        gitfs_remotes: Vec<Value> = list![],
        /// Where their files appear under `salt://`.
        gitfs_mountpoint: String = "",
        /// Environments with a `ref`, `root` or `mountpoint` of their own.
        gitfs_saltenv: Vec<Value> = list![],
        /// If any are listed, the only environments: names, globs or regular expressions.
        gitfs_saltenv_whitelist: OneOrMany<String> = list![],
        /// Environments that are left out, likewise.
        gitfs_saltenv_blacklist: OneOrMany<String> = list![],
        /// Whether branches and tags are environments only where `gitfs_saltenv` says so.
        gitfs_disable_saltenv_mapping: bool = false,
        /// Whether the certificates of HTTPS remotes are checked.
        gitfs_ssl_verify: bool = true,
        /// The user for HTTPS remotes.
        gitfs_user: String = "",
        /// That user's password.
        gitfs_password: String = "",
        /// Whether the password may be sent to `http://` remotes.
        gitfs_insecure_auth: bool = false,
        /// The private key for SSH remotes.
        gitfs_privkey: String = "",
        /// Not needed: `ssh` finds the public key in the private one.
        gitfs_pubkey: String = "",
        /// The private key's passphrase.
        gitfs_passphrase: String = "",
        /// The proxy for HTTP(S) remotes.
        gitfs_proxy: String = "",
        /// What is fetched.
        gitfs_refspecs: OneOrMany<String> = usual_refspecs(),
        /// The kinds of name that are looked up, in order.
        gitfs_ref_types: OneOrMany<String> = list!["branch", "tag", "sha"],
        /// The branch or tag to use when a remote lacks the one that is wanted.
        gitfs_fallback: String = "",
        /// The folder in each repository that is served.
        gitfs_root: String = "",
        /// The branch or tag of the environment `base`.
        gitfs_base: String = "master",
        /// Seconds between the master's fetches.
        gitfs_update_interval: Duration = 60,
        /// Seconds that one fetch may take, for pillar too.
        git_fetch_timeout: Duration = 300,
    }
}

settings! {
    /// Pillar from git
    pub struct GitPillar for Minion, Master {
        /// The branch of a remote that names none.
        git_pillar_branch: String = "master",
        /// The pillar environment of every remote, in place of the name of its branch.
        git_pillar_env: String = "",
        /// Whether a repository may use the files of others in its environment.
        git_pillar_includes: bool = true,
        /// Whether the certificates of HTTPS remotes are checked.
        git_pillar_ssl_verify: bool = true,
        /// The user for HTTPS remotes.
        git_pillar_user: String = "",
        /// That user's password.
        git_pillar_password: String = "",
        /// Whether the password may be sent to `http://` remotes.
        git_pillar_insecure_auth: bool = false,
        /// The private key for SSH remotes.
        git_pillar_privkey: String = "",
        /// Not needed: `ssh` finds the public key in the private one.
        git_pillar_pubkey: String = "",
        /// The private key's passphrase.
        git_pillar_passphrase: String = "",
        /// The proxy for HTTP(S) remotes.
        git_pillar_proxy: String = "",
        /// What is fetched.
        git_pillar_refspecs: OneOrMany<String> = usual_refspecs(),
        /// The kinds of name that are looked up, in order.
        git_pillar_ref_types: OneOrMany<String> = list!["branch", "tag", "sha"],
        /// The branch or tag to use when a remote lacks the one that is wanted.
        git_pillar_fallback: String = "",
        /// The folder in each repository that is served.
        git_pillar_root: String = "",
        /// The branch or tag of the environment `base`.
        git_pillar_base: String = "master",
        /// Seconds between the master's fetches.
        git_pillar_update_interval: Duration = 60,
    }
}

fn usual_refspecs() -> Value {
    list!["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"]
}
