//! `ps.*`: processes and resources, in the shapes that Python's `psutil` gives them.

mod find;
pub mod process;
mod resources;
mod sessions;

use api::Module;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("ps", &[
    find::GET_PID_LIST, find::KILL_PID, find::LSOF, find::NETSTAT, find::PGREP, find::PKILL,
    find::PROC_INFO, find::PSAUX, find::SS, find::STATUS, find::TOP,
    resources::BOOT_TIME, resources::CPU_PERCENT, resources::CPU_TIMES, resources::DISK_IO_COUNTERS,
    resources::DISK_PARTITION_USAGE, resources::DISK_PARTITIONS, resources::DISK_USAGE,
    resources::NETWORK_IO_COUNTERS, resources::NUM_CPUS, resources::SWAP_MEMORY,
    resources::TOTAL_PHYSICAL_MEMORY, resources::VIRTUAL_MEMORY,
    sessions::GET_USERS,
]);
