//! Which collector gives which grains. Grains that cost something to find have a group to themselves.

use config::Config;
use value::Map;

use crate::{distribution, hardware, network, process, resolver, storage, system, virtualization};

pub struct Group {
    /// Every grain that it may give, separated by spaces.
    names: &'static str,
    pub collect: fn(&Config) -> Map,
}

impl Group {
    pub fn gives(&self, name: &str) -> bool {
        self.names.split(' ').any(|known| known == name)
    }
}

const fn group(collect: fn(&Config) -> Map, names: &'static str) -> Group {
    Group { names, collect }
}

#[rustfmt::skip]
pub const GROUPS: &[Group] = &[
    group(process::settings, "id master server_id append_domain"),
    group(network::gateways, "ip_gw ip4_gw ip6_gw"),
    group(resolver::settings, "dns"),
    group(network::reverse_names, "fqdns"),
    group(network::names, "fqdn host domain"),
    group(network::addresses, "hwaddr_interfaces ip4_interfaces ip6_interfaces ipv4 ipv6 ip_interfaces"),
    group(network::addresses_of_name, "fqdn_ip4 fqdn_ip6"),
    group(system::boot, "machine_id kernelparams efi efi-secure-boot transactional"),
    group(process::locale, "locale_info"),
    group(hardware::graphics, "num_gpus gpus"),
    group(system::kernel, "localhost kernel nodename kernelrelease kernelversion cpuarch ps"),
    group(system::selinux, "selinux"),
    group(system::systemd, "systemd"),
    group(system::init, "init"),
    group(distribution::collect, "os os_family oscodename osfullname osrelease osarch osrelease_info osmajorrelease \
        osfinger lsb_distrib_id lsb_distrib_release lsb_distrib_codename lsb_distrib_description"),
    group(hardware::processors, "num_cpus cpu_model cpu_flags"),
    group(hardware::memory, "mem_total swap_total"),
    group(hardware::firmware, "biosversion biosvendor boardname productname manufacturer biosreleasedate uuid serialnumber"),
    group(virtualization::collect, "virtual virtual_subtype"),
    group(virtualization::xen, "virtual_hv_version virtual_hv_version_info virtual_hv_features virtual_hv_features_list"),
    group(process::environment, "cwd path systempath shell pid"),
    group(process::python, "pythonexecutable pythonpath pythonversion"),
    group(process::versions, "saltpath saltversion saltversioninfo sylviteversion package ca_truststore"),
    group(storage::devices, "disks ssds mdadm fibre_channel_host"),
    group(storage::volumes, "lvm"),
    group(process::account, "username groupname gid uid"),
];
