//! Salt's names for distributions, their families and their architectures.

/// By the start of the full name, in lower case and without `Linux` or spaces.
const NAMES: &[(&str, &[&str])] = &[
    ("ALT", &["alt"]),
    ("Alinux", &["alibabaclo"]),
    ("AlmaLinux", &["almalinux", "almalinuxk"]),
    ("Amazon", &["amazonami"]),
    ("Arch ARM", &["archarm"]),
    ("AstraLinuxCE", &["astra(orel"]),
    ("AstraLinuxSE", &["astra(smol"]),
    ("Fedora", &["fedoraremi", "pidora"]),
    ("Gentoo", &["gentoobase"]),
    ("KDE neon", &["neon"]),
    ("Manjaro", &["manjaro", "manjarolin"]),
    ("Mint", &["linuxmint"]),
    ("NILinuxRT", &["nilrt"]),
    ("OEL", &["enterprise", "oracleserv"]),
    ("CloudLinux", &["cloudserve", "cloudlinux"]),
    ("Pop", &["pop", "pop!_os"]),
    ("RES", &["slesexpand"]),
    ("RedHat", &["redhatente"]),
    ("SUSE", &["sles"]),
    ("ScientificLinux", &["scientific"]),
    ("Univention", &["univention"]),
    ("VMware Photon OS", &["photon"]),
    ("Virtuozzo", &["virtuozzo"]),
    ("Void", &["void"]),
];

#[rustfmt::skip]
const FAMILIES: &[(&str, &[&str])] = &[
    ("Arch", &["Antergos", "Arch ARM", "EndeavourOS", "Manjaro", "Manjaro ARM"]),
    ("Debian", &[
        "AstraLinuxCE", "AstraLinuxSE", "Cumulus", "Deepin", "Devuan", "GCEL", "IDMS", "KDE neon",
        "Kali", "Linaro", "Mendel", "Mint", "OSMC", "Parrot OS", "Pop", "Raspbian", "Trisquel",
        "TurnKey", "Ubuntu", "Univention", "antiX", "elementary", "elementary OS",
    ]),
    ("Gentoo", &["Funtoo"]),
    ("RedHat", &[
        "ALT", "Alinux", "AlmaLinux", "AlterOS", "Amazon", "CentOS", "CentOS Stream", "Chapeau",
        "CloudLinux", "FedBerry", "Fedora", "Korora", "OEL", "OVS", "RED OS", "RES", "Rocky",
        "Sangoma", "ScientificLinux", "VMware Photon OS", "Virtuozzo", "XCP", "XCP-ng", "XenServer",
        "openEuler",
    ]),
    ("Suse", &[
        "SLED", "SLES_SAP", "SUSE", "SUSE Enterprise Server", "alfaLinux", "alfaLinux Rise",
        "openSUSE", "openSUSE Leap", "openSUSE Tumbleweed",
    ]),
];

fn look_up(table: &[(&str, &[&str])], key: &str) -> Option<String> {
    table.iter().find(|(_, keys)| keys.contains(&key)).map(|(name, _)| name.to_string())
}

/// The `os` grain for a full name such as `Debian GNU/Linux`.
pub fn os(full_name: &str) -> String {
    let is_linux =
        |word: &str| word.eq_ignore_ascii_case("linux") || word.eq_ignore_ascii_case("gnu/linux");
    let words = full_name
        .split_whitespace()
        .enumerate()
        .filter(|(index, word)| *index == 0 || !is_linux(word));
    let words: Vec<_> = words.map(|(_, word)| word).collect();
    let key: String = words.concat().to_lowercase().chars().take(10).collect();
    look_up(NAMES, &key).unwrap_or_else(|| words.join(" ").replace("/Linux", ""))
}

pub fn family(os: &str) -> String {
    look_up(FAMILIES, os).unwrap_or_else(|| os.into())
}

/// What dpkg calls the kernel's `machine`, where programs may be 32-bit on a 64-bit kernel.
pub fn debian_architecture(machine: &str, programs_are_32_bit: bool) -> &str {
    match machine {
        "x86_64" if !programs_are_32_bit => "amd64",
        "aarch64" if !programs_are_32_bit => "arm64",
        "x86_64" | "i486" | "i586" | "i686" => "i386",
        "aarch64" | "armv6l" | "armv7l" | "armv8l" => "armhf",
        "ppc64le" => "ppc64el",
        "mips64" => "mips64el",
        "loongarch64" => "loong64",
        other => other,
    }
}
