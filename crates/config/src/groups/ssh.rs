use std::path::PathBuf;
use std::time::Duration;

use value::{Map, OneOrMany};

use crate::setting::settings;

settings! {
    /// `salt-ssh`, and `ssh: True` steps
    pub struct Ssh for Master {
        /// The format of the roster. There is only `flat`.
        roster: OneOrMany<String> = "flat",
        /// The roster. Without it, that is `roster` in the folder of the configuration.
        roster_file: Option<PathBuf> = (),
        /// Keys for every entry of the roster that does not have its own.
        roster_defaults: Map = (),
        /// The lists of ids that `salt-ssh -N` names.
        ssh_list_nodegroups: Map = (),
        /// How many hosts are worked on at once.
        ssh_max_procs: usize = 25,
        /// The account to log in to.
        ssh_user: String = "root",
        /// The port of the hosts' sshd.
        ssh_port: u16 = 22,
        /// The password of that account, for ssh and for sudo.
        ssh_passwd: String = "",
        /// The private key. Without it, that is `ssh/salt-ssh.rsa` in `pki_dir`.
        ssh_priv: String = "",
        /// The passphrase of that key.
        ssh_priv_passwd: String = "",
        /// Takes `~/.ssh/id_rsa` for the key, if it exists and no other is named.
        ssh_use_home_key: bool = false,
        /// Offers a host only that key, and none from ssh's agent.
        ssh_identities_only: bool = false,
        /// Runs functions through sudo.
        ssh_sudo: bool = false,
        /// The account that sudo changes to, if not root.
        ssh_sudo_user: String = "",
        /// Seconds that a host has to take the connection.
        ssh_timeout: Duration = 60,
        /// Has ssh give up a host that has fallen silent.
        ssh_keepalive: bool = true,
        /// Seconds between ssh's questions to a silent host.
        ssh_keepalive_interval: u32 = 60,
        /// How many of those may go unanswered.
        ssh_keepalive_count_max: u32 = 3,
        /// Options for ssh, as it takes them after `-o`.
        ssh_options: OneOrMany<String> = (),
        /// Arguments for ssh's `-R`, separated by commas.
        ssh_remote_port_forwards: String = "",
        /// The file of known host keys, in place of the user's.
        known_hosts_file: Option<PathBuf> = (),
        /// Takes any host key, and remembers those of new hosts.
        ignore_host_keys: bool = false,
        /// Takes any host key, and remembers none.
        no_host_keys: bool = false,
        /// Grains for every host.
        ssh_grains: Map = (),
        /// Minion settings for every host.
        ssh_minion_opts: Map = (),
        /// Removes the copy of the binary from a host after each job.
        ssh_wipe: bool = false,
        /// The log of `salt-ssh`.
        ssh_log_file: PathBuf = "/var/log/salt/ssh",
    }
}
