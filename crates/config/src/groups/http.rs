use std::path::PathBuf;
use std::time::Duration;

use value::{OneOrMany, list};

use crate::setting::settings;

settings! {
    /// HTTP client
    pub struct Http for Minion, Master {
        /// The proxy for HTTP and HTTPS. Without it, the `*_proxy` environment variables apply.
        proxy_host: String = "",
        /// The proxy's port.
        proxy_port: u16 = 0,
        /// The user for the proxy.
        proxy_username: String = "",
        /// The password for the proxy.
        proxy_password: String = "",
        /// Hosts that are reached without the proxy.
        no_proxy: OneOrMany<String> = list![],
        /// A file of certificates to trust in place of the system's.
        ca_bundle: Option<PathBuf> = (),
        /// Whether servers' certificates are checked.
        verify_ssl: bool = true,
        /// Seconds to wait for a connection.
        http_connect_timeout: Duration = 20.0,
        /// Seconds that a whole request may take.
        http_request_timeout: Duration = 3600.0,
    }
}
