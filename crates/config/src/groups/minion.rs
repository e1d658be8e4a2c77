use crate::setting::settings;

settings! {
    /// Minion
    pub struct Minion for Minion {
        /// `local` takes states and pillar from this host's own roots, with no master.
        file_client: String = "remote",
        /// Set by `salt-call --local`, for templates that look at it.
        local: bool = false,
        /// The master's port for requests.
        master_port: u16 = 4506,
    }
}
