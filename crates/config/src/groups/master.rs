use std::time::Duration;

use value::{Map, map};

use crate::setting::settings;

settings! {
    /// Master
    pub struct Master for Master {
        /// The address to listen on.
        interface: String = "0.0.0.0",
        /// Listens on IPv6 as well, unless `interface` names an address.
        ipv6: bool = false,
        /// The port that jobs are published on.
        publish_port: u16 = 4505,
        /// The port for requests and returns.
        ret_port: u16 = 4506,
        /// The account that a master started by root goes on as.
        user: Option<String> = (),
        /// Runners to start at set times.
        schedule: Map = map! {},
        /// A name that every job carries, for minions with several masters.
        master_id: Option<String> = (),
        /// How many pillars are compiled at once.
        worker_threads: usize = 5,
        /// The limit on open files that the master asks for. A minion takes two or three.
        max_open_files: u64 = 100_000,
        /// The seconds between rounds of upkeep: trimming the history, and presence events.
        loop_interval: Duration = 60,
        /// With `enabled: True` and `exporter: prometheus`, serves metrics at the `host` and `port`
        /// under `prometheus`, which are 127.0.0.1 and 9464 unless given.
        metrics: Map = map! {},
        /// Makes the master's folders at start, and gives them to `user`.
        verify_env: bool = true,
        /// Puts a topic before each job, for minions that have the same setting.
        zmq_filtering: bool = false,
        /// Notes each job under `<cachedir>/jobs`, where Salt's own `salt` looks before it waits.
        job_folders: bool = false,
        /// Frames events as Salt 3006 does, so that its `salt` and `salt-run` can read them.
        events_for_3006: bool = false,
        /// Fires `salt/presence/present` and `salt/presence/change` every `loop_interval`.
        presence_events: bool = false,
        /// A `postgresql://` URL. Masters with the same one work as one. Without it the store is a
        /// SQLite file. `opts` does not show it.
        store_url: Option<String> = (),
        /// Keeps jobs and their returns.
        job_cache: bool = true,
        /// For how long. With 0, age drops none.
        keep_jobs_seconds: Duration = 86_400,
        /// The size past which the oldest jobs are dropped. With 0, size drops none.
        keep_jobs_megabytes: u64 = 1024,
        /// Keeps each minion's grains, pillar and mine. Without them, every minion is expected to
        /// answer a grain or pillar target.
        minion_data_cache: bool = true,
        /// Fires `minion/refresh/<id>` when they are renewed.
        minion_data_cache_events: bool = true,
        /// Keeps the mine even without `minion_data_cache`.
        enforce_mine_cache: bool = false,
        /// The bytes of a file that go in one reply.
        file_buffer_size: u64 = 1_048_576,
        /// Lets minions push files into `<cachedir>/minions/<id>/files`.
        file_recv: bool = false,
        /// The largest such file, in megabytes.
        file_recv_max_size: u64 = 100,
    }
}
