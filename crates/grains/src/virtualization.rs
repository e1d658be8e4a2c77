//! The container or virtual machine that this host is, in Salt's words.

use std::os::unix::fs::MetadataExt;

use config::Config;
use value::{Map, Value, map};

use crate::hardware::dmi;
use crate::read;

/// A sign to look for in some text, with the `virtual` and `virtual_subtype` that it means. An
/// empty one says nothing.
type Sign = (&'static str, &'static str, &'static str);

/// In what `systemd-detect-virt` prints, or a container's manager leaves.
const DETECTED: &[Sign] = &[
    ("qemu", "qemu", ""),
    ("kvm", "kvm", ""),
    ("oracle", "oracle", ""),
    ("xen", "xen", ""),
    ("bochs", "bochs", ""),
    ("uml", "uml", ""),
    ("systemd-nspawn", "systemd-nspawn", ""),
    ("vmware", "VMware", ""),
    ("microsoft", "VirtualPC", ""),
    ("lxc", "container", "LXC"),
    ("podman", "container", "Podman"),
    ("docker", "container", "Docker"),
    ("amazon", "Nitro", "Amazon EC2"),
];
const MAKERS: &[Sign] = &[
    ("Nutanix", "kvm", "Nutanix AHV"),
    ("oVirt", "kvm", "ovirt"),
    ("Amazon EC2", "Nitro", "Amazon EC2"),
    ("VMware", "VMware", ""),
    ("Microsoft Corporation Virtual Machine", "VirtualPC", ""),
    ("Parallels", "Parallels", ""),
    ("QEMU", "kvm", ""),
    ("Bochs", "kvm", ""),
    ("SeaBIOS", "kvm", ""),
];
const PRODUCTS: &[Sign] = &[
    ("VirtualBox", "VirtualBox", ""),
    ("RHEV Hypervisor", "kvm", "rhev"),
    ("oVirt Node", "kvm", "ovirt"),
    ("AHV", "kvm", "Nutanix AHV"),
    ("Google", "gce", ""),
    ("BHYVE", "bhyve", ""),
];
const CONTROL_GROUPS: &[Sign] = &[
    (":/lxc/", "container", "LXC"),
    (":/kubepods/", "", "kubernetes"),
    (":/libpod_parent/", "", "libpod"),
    (":/system.slice/docker", "container", "Docker"),
    (":/docker/", "container", "Docker"),
    (":/docker-ce/", "container", "Docker"),
];
const XEN_FEATURES: [(u32, &str); 14] = [
    (0, "writable_page_tables"),
    (1, "writable_descriptor_tables"),
    (2, "auto_translated_physmap"),
    (3, "supervisor_mode_kernel"),
    (4, "pae_pgdir_above_4gb"),
    (5, "mmu_pt_update_preserve_ad"),
    (7, "gnttab_map_avail_bits"),
    (8, "hvm_callback_vector"),
    (9, "hvm_safe_pvclock"),
    (10, "hvm_pirqs"),
    (11, "dom0"),
    (12, "grant_map_identity"),
    (13, "memory_op_vnode_supported"),
    (14, "ARM_SMCCC_supported"),
];

type Finding = (&'static str, &'static str);

fn look(text: Option<String>, signs: &[Sign]) -> Option<Finding> {
    let text = text?;
    signs.iter().find(|(sign, ..)| text.contains(sign)).map(|(_, kind, subtype)| (*kind, *subtype))
}

pub fn collect(_: &Config) -> Map {
    let firmware = || {
        Some(
            ["sys_vendor", "product_name", "bios_vendor"]
                .map(|file| dmi(file).unwrap_or_default())
                .join(" "),
        )
    };
    // Later findings are the more particular.
    let findings = [
        look(detect(), DETECTED).or_else(|| look(firmware(), MAKERS)),
        is_chroot().then_some(("", "chroot")),
        openvz().map(|kind| (kind, "")),
        xen_domain().map(|subtype| ("xen", subtype)),
        look(read::file("/proc/cpuinfo"), &[("QEMU Virtual CPU", "kvm", "")]),
        look(dmi("product_name"), PRODUCTS),
        look(read::file("/proc/1/cgroup"), CONTROL_GROUPS),
        look(read::file("/proc/1/environ"), &[("container=lxc", "container", "LXC")]),
    ];
    let last = |part: fn(Finding) -> &'static str| {
        findings.into_iter().flatten().map(part).rfind(|text| !text.is_empty())
    };
    let subtype = last(|(_, subtype)| subtype);
    let kind =
        last(|(kind, _)| kind).unwrap_or(if subtype.is_some() { "virtual" } else { "physical" });
    let mut grains = map! { "virtual" => kind };
    grains.extend(subtype.map(|subtype| ("virtual_subtype", subtype)));
    grains
}

/// A container leaves a file. Only the processor can name some hypervisors, so that takes a program.
fn detect() -> Option<String> {
    let marker = |path, name: &str| read::exists(path).then(|| name.to_string());
    read::file("/run/systemd/container")
        .or_else(|| marker("/run/.containerenv", "podman"))
        .or_else(|| marker("/.dockerenv", "docker"))
        .or_else(|| read::program("systemd-detect-virt", &[]))
        .or_else(|| read::program("virt-what", &[]))
}

fn is_chroot() -> bool {
    let identity = |path| std::fs::metadata(path).ok().map(|it| (it.dev(), it.ino()));
    identity("/").zip(identity("/proc/1/root/.")).is_some_and(|(own, first)| own != first)
}

fn openvz() -> Option<&'static str> {
    read::exists("/proc/vz")
        .then(|| if read::exists("/proc/vz/version") { "openvzhn" } else { "openvzve" })
}

fn xen_domain() -> Option<&'static str> {
    let capabilities = read::file("/proc/xen/capabilities");
    if read::exists("/proc/xen/xsd_kva")
        || capabilities.as_ref().is_some_and(|text| text.contains("control_d"))
    {
        Some("Xen Dom0")
    } else if dmi("product_name").is_some_and(|name| name == "HVM domU") {
        Some("Xen HVM DomU")
    } else {
        (capabilities.is_some() || read::exists("/sys/bus/xen/drivers/xenconsole"))
            .then_some("Xen PV DomU")
    }
}

pub fn xen(_: &Config) -> Map {
    let mut grains = Map::new();
    if let [Some(major), Some(minor), Some(extra)] = ["major", "minor", "extra"]
        .map(|part| read::file(format!("/sys/hypervisor/version/{part}")))
    {
        grains.insert("virtual_hv_version", format!("{major}.{minor}{extra}"));
        grains.insert("virtual_hv_version_info", vec![major, minor, extra]);
    }
    if let Some(features) = read::file("/sys/hypervisor/properties/features") {
        let bits = u128::from_str_radix(&features, 16).unwrap_or(0);
        let enabled = XEN_FEATURES.into_iter().filter(|(bit, _)| bits >> bit & 1 == 1);
        grains.insert("virtual_hv_features", features);
        grains.insert("virtual_hv_features_list", enabled.map(|(_, name)| name).collect::<Value>());
    }
    grains
}
