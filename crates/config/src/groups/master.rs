use crate::setting::settings;

settings! {
    /// Master
    pub struct Master for Master {
        /// The address to listen on.
        interface: String = "0.0.0.0",
        /// The port that jobs are published on.
        publish_port: u16 = 4505,
        /// The port for requests and returns.
        ret_port: u16 = 4506,
    }
}
