//! A job's or `salt-call`'s own line to the master, and the services that run over it.

mod attendance;
mod channel;
mod files;
mod pillar;
mod read_ahead;
mod uplink;

use std::sync::Arc;

use api::Services;
pub use attendance::Attendance;
pub use channel::{Channel, Failure};
pub use pillar::RemotePillar;

impl Channel {
    /// Puts the master behind `services`. With `file_client: local`, files and pillar stay local.
    pub fn plug_into(self: &Arc<Self>, services: &mut Services) {
        services.uplink = Some(self.clone());
        if self.config().minion.file_client != "local" {
            services.files = Arc::new(files::RemoteFiles::new(self.clone()));
            services.pillar = Arc::new(RemotePillar { channel: self.clone(), clean_cache: false });
        }
    }
}
