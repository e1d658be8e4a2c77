use std::time::Duration;

use crate::setting::settings;

settings! {
    /// Native mode
    pub struct Native for Minion, Master {
        /// Uses native mode with a peer that is Sylvite too. `False` keeps this one on Salt's wire.
        native: bool = true,
        /// Refuses a peer that does not use native mode.
        require_native: bool = false,
        /// Pings a native peer after this many seconds of silence, and drops it after as many
        /// again. 0 leaves that to TCP keepalive. A minion's `master_alive_interval` comes first.
        native_heartbeat: Duration = 15,
    }
}

impl Native {
    /// Why these settings leave no way to talk to any peer.
    pub fn contradiction(&self) -> Option<&'static str> {
        let is_stuck = self.require_native && !self.native;
        is_stuck.then_some("setting 'require_native': it cannot be met with 'native: False'")
    }
}
