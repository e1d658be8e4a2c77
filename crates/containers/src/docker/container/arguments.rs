//! Salt's arguments for a container, and the field of the Engine API that each sets.

use api::{Context, Error, Result, bail};
use value::{Map, Value};

use crate::docker::shapes::*;

/// How a field is compared with what the engine reports.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// Empty unless it is asked for.
    Plain,
    /// The image's, unless it is asked for.
    Inherited,
    /// The image's entries, with those that are asked for on top.
    Merged,
    /// The engine fills it in or rewrites it, so what was asked for is kept in a label.
    Adjusted,
    /// Like `Plain`, but an engine whose kernel cannot enforce it drops it.
    Limit,
}

pub struct Argument {
    /// Its name, then its aliases.
    names: &'static str,
    /// Where `docker inspect` shows it.
    pub field: &'static str,
    shape: fn(&Value) -> Result<Value>,
    pub rule: Rule,
}

const fn argument(
    names: &'static str,
    field: &'static str,
    shape: fn(&Value) -> Result<Value>,
    rule: Rule,
) -> Argument {
    Argument { names, field, shape, rule }
}

pub const ARGUMENTS: &[Argument] = &[
    argument("auto_remove rm", "HostConfig/AutoRemove", switch, Rule::Plain),
    argument("binds", "HostConfig/Binds", binds, Rule::Plain),
    argument("cap_add", "HostConfig/CapAdd", words, Rule::Adjusted),
    argument("cap_drop", "HostConfig/CapDrop", words, Rule::Adjusted),
    argument("command cmd", "Config/Cmd", command, Rule::Inherited),
    argument("cpu_period", "HostConfig/CpuPeriod", number, Rule::Limit),
    argument("cpu_quota", "HostConfig/CpuQuota", number, Rule::Limit),
    argument("cpu_shares", "HostConfig/CpuShares", number, Rule::Limit),
    argument("cpuset_cpus cpuset", "HostConfig/CpusetCpus", text, Rule::Limit),
    argument("cpuset_mems", "HostConfig/CpusetMems", text, Rule::Limit),
    argument("devices", "HostConfig/Devices", devices, Rule::Plain),
    argument("dns", "HostConfig/Dns", words, Rule::Plain),
    argument("dns_opt dns_option", "HostConfig/DnsOptions", words, Rule::Plain),
    argument("dns_search", "HostConfig/DnsSearch", words, Rule::Plain),
    argument("domainname", "Config/Domainname", text, Rule::Adjusted),
    argument("entrypoint", "Config/Entrypoint", command, Rule::Inherited),
    argument("environment env", "Config/Env", variables, Rule::Merged),
    argument("extra_hosts", "HostConfig/ExtraHosts", colon_pairs, Rule::Plain),
    argument("group_add", "HostConfig/GroupAdd", words, Rule::Plain),
    argument("healthcheck", "Config/Healthcheck", healthcheck, Rule::Merged),
    argument("hostname", "Config/Hostname", text, Rule::Adjusted),
    argument("init", "HostConfig/Init", switch, Rule::Plain),
    argument("ipc_mode ipc", "HostConfig/IpcMode", text, Rule::Adjusted),
    argument("labels label", "Config/Labels", labels, Rule::Merged),
    argument("links", "HostConfig/Links", colon_pairs, Rule::Adjusted),
    argument("log_driver", "HostConfig/LogConfig/Type", text, Rule::Adjusted),
    argument("log_opt", "HostConfig/LogConfig/Config", options, Rule::Adjusted),
    argument("mem_limit memory", "HostConfig/Memory", bytes, Rule::Limit),
    argument("memswap_limit memory_swap", "HostConfig/MemorySwap", bytes, Rule::Adjusted),
    argument("network_mode", "HostConfig/NetworkMode", text, Rule::Adjusted),
    argument("oom_score_adj", "HostConfig/OomScoreAdj", number, Rule::Plain),
    argument("pid_mode", "HostConfig/PidMode", text, Rule::Adjusted),
    argument("pids_limit", "HostConfig/PidsLimit", number, Rule::Limit),
    argument("port_bindings publish", "HostConfig/PortBindings", port_bindings, Rule::Plain),
    argument("ports expose", "Config/ExposedPorts", ports, Rule::Merged),
    argument("privileged", "HostConfig/Privileged", switch, Rule::Plain),
    argument("publish_all_ports publish_all", "HostConfig/PublishAllPorts", switch, Rule::Plain),
    argument("read_only", "HostConfig/ReadonlyRootfs", switch, Rule::Plain),
    argument("restart_policy restart", "HostConfig/RestartPolicy", restart_policy, Rule::Plain),
    argument("runtime", "HostConfig/Runtime", text, Rule::Adjusted),
    argument("security_opt security_opts", "HostConfig/SecurityOpt", words, Rule::Adjusted),
    argument("shm_size", "HostConfig/ShmSize", bytes, Rule::Adjusted),
    argument("stdin_open interactive", "Config/OpenStdin", switch, Rule::Plain),
    argument("stop_signal", "Config/StopSignal", text, Rule::Inherited),
    argument("stop_timeout", "Config/StopTimeout", number, Rule::Adjusted),
    argument("sysctls sysctl", "HostConfig/Sysctls", options, Rule::Plain),
    argument("tmpfs", "HostConfig/Tmpfs", tmpfs, Rule::Plain),
    argument("tty", "Config/Tty", switch, Rule::Plain),
    argument("ulimits ulimit", "HostConfig/Ulimits", ulimits, Rule::Adjusted),
    argument("user", "Config/User", text, Rule::Inherited),
    argument("userns_mode user_ns_mode", "HostConfig/UsernsMode", text, Rule::Plain),
    argument("volumes volume", "Config/Volumes", volumes, Rule::Merged),
    argument("volumes_from", "HostConfig/VolumesFrom", words, Rule::Plain),
    argument("working_dir workdir", "Config/WorkingDir", text, Rule::Inherited),
];

/// The fields that the arguments set, by their paths.
pub fn fields(arguments: &Map) -> Result<Map> {
    let mut fields = Map::new();
    for (name, value) in arguments {
        let name = name.to_string();
        if name.starts_with("__") {
            continue;
        }
        let argument = ARGUMENTS.iter().find(|it| it.names.split(' ').any(|it| it == name));
        let argument = argument.ok_or_else(|| unknown(&name))?;
        if value.is_null() {
            continue;
        }
        let value = (argument.shape)(value).context(|| format!("Argument '{name}'"))?;
        if fields.insert(argument.field, value).is_some() {
            let names = argument.names.replace(' ', "' and '");
            bail!("'{names}' are one argument, and cannot both be used");
        }
    }
    Ok(fields)
}

fn unknown(name: &str) -> Error {
    let nearest = api::nearest(name, ARGUMENTS.iter().flat_map(|it| it.names.split(' ')));
    let hint = nearest.map(|it| format!(" (did you mean '{it}'?)")).unwrap_or_default();
    Error::invocation(format!(
        "Sylvite does not support the argument '{name}' of 'docker_container.running'{hint}"
    ))
}
