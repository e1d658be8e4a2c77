use std::time::Duration;

use value::{OneOrMany, Value};

use crate::setting::settings;

settings! {
    /// The minion's link to its master
    pub struct Link for Minion {
        /// The master's name or address, with `:port` if that is not `master_port`. A list names
        /// several.
        master: OneOrMany<String> = "salt",
        /// `str` serves every listed master at once, `failover` one at a time, and `disable` none.
        master_type: String = "str",
        /// Tries failover masters in a random order.
        random_master: bool = false,
        /// An older name for `random_master`.
        master_shuffle: bool = false,
        /// Checks a silent master this often, and drops one that does not answer. 0 leaves that to
        /// TCP keepalive.
        master_alive_interval: Duration = 0,
        /// Goes back to the first failover master when it is up again.
        master_failback: bool = false,
        /// How often to look for the first master. 0 means `master_alive_interval`, or a minute.
        master_failback_interval: Duration = 0,
        /// Signs in even with `file_client: local`, so that `salt-call` can return and send events.
        use_master_when_local: bool = false,
        /// The port to subscribe on, in place of the one that the master names.
        publish_port: Option<u16> = (),
        /// Must match the master's setting of this name.
        zmq_filtering: bool = false,

        /// From `salt-key --create-token`: gets this minion's key accepted, and tells it which
        /// master to trust. Functions and templates see it as unset.
        join_token: Option<String> = (),
        /// Accepts only a master whose key has this fingerprint.
        master_finger: String = "",
        /// The same for the upper master of a syndic on this host.
        syndic_finger: String = "",
        /// Accepts only a master whose key is signed by the key `master_sign_key_name`.
        verify_master_pubkey_sign: bool = false,
        /// Checks that signature even for a master key that is already known.
        always_verify_signature: bool = false,
        /// The signing key's file in `pki_dir`, without `.pub`.
        master_sign_key_name: String = "master_sign",
        /// Refuses jobs that the master has not signed.
        sign_pub_messages: bool = false,
        /// Signs each return with the minion's key.
        minion_sign_messages: bool = false,
        /// `OAEP-SHA1` or `OAEP-SHA224`.
        encryption_algorithm: Value = "OAEP-SHA1",
        /// `PKCS1v15-SHA1` or `PKCS1v15-SHA224`.
        signing_algorithm: Value = "PKCS1v15-SHA1",
        /// Grains to show the master when signing in, for its `autosign_grains_dir`.
        autosign_grains: OneOrMany<String> = (),

        /// How long to wait for the answer to a sign-in.
        auth_timeout: Duration = 5,
        /// How many sign-ins `salt-call` or a job sends before it gives up. The daemon never does.
        auth_tries: u32 = 7,
        /// The pause between sign-ins while the key is waiting to be accepted.
        acceptance_wait_time: Duration = 10,
        /// Lets that pause grow up to this.
        acceptance_wait_time_max: Duration = 0,
        /// Keeps asking when the key has been rejected, in place of exiting.
        rejected_retry: bool = false,
        /// The longest random pause after a sign-in that a busy master did not answer.
        random_reauth_delay: Duration = 10,
        /// The longest random pause before the first sign-in.
        random_startup_delay: Duration = 0,
        /// The first pause before reconnecting, in milliseconds. It doubles with each failure.
        recon_default: u64 = 1000,
        /// The longest pause before reconnecting, in milliseconds.
        recon_max: u64 = 10_000,
        /// How long to wait for files, pillar and other answers.
        request_channel_timeout: Duration = 60,
        /// How many times to ask for them.
        request_channel_tries: u32 = 3,
        /// How long to wait for the master to take a return, before leaving it for later.
        return_retry_timer_max: Duration = 10,
        /// Sends a `minion_ping` event every so many minutes.
        ping_interval: u32 = 0,
        /// Has the kernel probe idle connections.
        tcp_keepalive: bool = true,
        /// The idle seconds before the first probe, or -1 for the system's default.
        tcp_keepalive_idle: i64 = 300,
        /// The seconds between probes, or -1 for the system's default.
        tcp_keepalive_intvl: i64 = -1,
        /// The lost probes that end a connection, or -1 for the system's default.
        tcp_keepalive_cnt: i64 = -1,
    }
}
