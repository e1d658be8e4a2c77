use std::path::PathBuf;

use crate::setting::{ByRole, settings};

settings! {
    /// Identity and folders
    pub struct Common for Minion, Master {
        /// This host's name in the fleet. A minion without one takes it from the `minion_id` file,
        /// or else from its fully qualified host name.
        id: String = "",
        /// The folder that the key, cache, socket, pid and log paths are under.
        root_dir: PathBuf = "/",
        /// Where keys are kept.
        pki_dir: PathBuf = ByRole { minion: "/etc/salt/pki/minion", master: "/etc/salt/pki/master" },
        /// Where fetched files, jobs and other working data are kept.
        cachedir: PathBuf = ByRole { minion: "/var/cache/salt/minion", master: "/var/cache/salt/master" },
        /// Where the event bus has its sockets.
        sock_dir: PathBuf = ByRole { minion: "/var/run/salt/minion", master: "/var/run/salt/master" },
        /// Where the daemon writes its process id.
        pidfile: PathBuf = ByRole { minion: "/var/run/salt-minion.pid", master: "/var/run/salt-master.pid" },
        /// The digest for file hashes and key fingerprints.
        hash_type: String = "sha256",
        /// The size in bits of new RSA keys.
        keysize: usize = 2048,
        /// The only environment that states come from. Without it, the top files choose.
        saltenv: Option<String> = (),
    }
}
