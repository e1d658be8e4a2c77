use std::path::PathBuf;

use value::{ConvertError, FromValue, Map, OneOrMany, Value, map};

use crate::setting::{ByRole, settings};

settings! {
    /// Identity and folders
    pub struct Common for Minion, Master {
        /// This host's name in the fleet. A minion without one takes it from the `minion_id` file,
        /// or else from its fully qualified host name.
        id: String = "",
        /// Keeps a guessed id in the `minion_id` file, so that it outlasts a change of host name.
        minion_id_caching: bool = true,
        /// Puts a guessed id in lower case.
        minion_id_lowercase: bool = false,
        /// Cuts this domain off a guessed id, or any domain if `True`.
        minion_id_remove_domain: Value = false,
        /// Adds this domain to the id.
        append_domain: Option<String> = (),
        /// More files to read, as globs relative to the main file.
        include: OneOrMany<String> = (),
        /// Like `include`, and read before it.
        default_include: OneOrMany<String> = ByRole { minion: "minion.d/*.conf", master: "master.d/*.conf" },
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
        /// Named targets, each a compound expression or a list of ids.
        nodegroups: Map = map! {},
        /// How master and minions talk. `zeromq` is the only way.
        transport: ZeroMq = "zeromq",
        /// The size in bits of new RSA keys.
        keysize: usize = 2048,
        /// The only environment that states come from. Without it, the top files choose.
        saltenv: Option<String> = (),
    }
}

/// Refuses Salt's other transports, with which a daemon would start and never connect.
#[derive(Debug, Clone, Copy)]
pub struct ZeroMq;

impl FromValue for ZeroMq {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let expected = || ConvertError::new("zeromq, the only transport that Sylvite has", &value);
        (value == "zeromq").then_some(Self).ok_or_else(expected)
    }
}
