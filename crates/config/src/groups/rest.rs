use std::path::PathBuf;
use std::time::Duration;

use value::{Map, OneOrMany, map};

use crate::setting::settings;

settings! {
    /// The HTTP API
    pub struct Rest for Master {
        /// Where `salt-api` listens, its certificate and its limits.
        rest_cherrypy: Map = map! {},
        /// The clients that requests may use, such as `local` and `runner`. None is on by default.
        netapi_enable_clients: OneOrMany<String> = (),
        /// The seconds for which a request waits for a runner or a wheel function.
        rest_timeout: Duration = 300,
        /// The log of `salt-api`.
        api_logfile: PathBuf = "/var/log/salt/api",
        /// Where `salt-api` writes its process id.
        api_pidfile: PathBuf = "/var/run/salt-api.pid",
    }
}
