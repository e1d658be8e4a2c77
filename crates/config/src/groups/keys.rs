use std::path::PathBuf;
use std::time::Duration;

use crate::setting::settings;

settings! {
    /// Keys and signatures on the master
    pub struct Keys for Master {
        /// Accepts every new key.
        auto_accept: bool = false,
        /// Accepts every key, even a rejected one or a second one for an id. Anyone who reaches the
        /// master can then be any minion.
        open_mode: bool = false,
        /// A file of ids, globs and regular expressions, one a line, whose keys are accepted.
        autosign_file: Option<PathBuf> = (),
        /// Likewise, for keys to reject. It comes before every way of accepting.
        autoreject_file: Option<PathBuf> = (),
        /// A folder of files named for grains, each listing values for which a key is accepted.
        autosign_grains_dir: Option<PathBuf> = (),
        /// The minutes for which a file in `minions_autosign` is good. With 0, until it is used.
        autosign_timeout: u64 = 120,
        /// Trusts autosign files that their group can write.
        permissive_pki_access: bool = false,
        /// The most minions that may be connected at once. With 0, any number.
        max_minions: usize = 0,
        /// Globs for ids, each with the seconds after which such a minion that is away loses its
        /// key, grains, pillar and mine. The first glob that matches counts.
        ephemeral_minions: value::Map = (),
        /// The most pending and rejected keys. Further minions wait without being listed.
        max_unaccepted_keys: usize = 20_000,
        /// Fires `salt/auth` for each sign-in.
        auth_events: bool = true,
        /// The outcomes (`pend`, `accept` …) whose events show the minion's `autosign_grains`.
        auth_events_autosign_grains: Vec<String> = (),
        /// Changes the key of published jobs when an accepted key is taken away.
        rotate_aes_key: bool = true,
        /// Then pings every minion, so that they fetch the new one before a real job needs it.
        ping_on_rotate: bool = false,
        /// Keeps the grains, pillar and mine of a minion whose key is deleted.
        preserve_minion_cache: bool = false,
        /// Lets a minion delete its own key.
        allow_minion_key_revoke: bool = true,
        /// The seconds after which a minion has to sign in again.
        publish_session: Duration = 86_400,
        /// Refuses requests that are more than this many seconds old. With 0, none.
        request_server_ttl: u32 = 0,
        /// Signs published jobs.
        sign_pub_messages: bool = true,
        /// With this: `PKCS1v15-SHA1` or `PKCS1v15-SHA224`.
        publish_signing_algorithm: String = "PKCS1v15-SHA1",
        /// Drops returns that carry no signature.
        require_minion_sign_messages: bool = false,
        /// Drops returns whose signature is wrong.
        drop_messages_signature_fail: bool = false,
        /// Sends minions a signature of the master's key, made with a second key.
        master_sign_pubkey: bool = false,
        /// That key's name in `pki_dir`.
        master_sign_key_name: String = "master_sign",
        /// Sends the signature that `salt-key --gen-signature` made, so that the second key need
        /// not be on the master.
        master_use_pubkey_signature: bool = false,
        /// That signature's name in `pki_dir`, if not `<id>_pubkey_signature`.
        master_pubkey_signature: Option<String> = (),
    }
}
