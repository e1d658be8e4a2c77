//! Compares what the kernel says of a mount with what was asked for, which it words differently.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use api::{Args, Probe, Result};
use host::account;
use host::arguments::CommaList;
use host::file::real_path;
use host::mount::{Entry, Mount, unescape};
use host::process::Command;
use value::{Map, Value};

/// Options that are meant for `mount`, its helpers or the boot, and that the kernel never shows.
const UNSEEN: &str = "_netdev actimeo auto backup-volfile-servers bg bind comment credentials \
    defaults delay_connect direct-io-mode intr loop noauto nobootwait nofail nointr nonempty nouser \
    owner password port rbind reconnect remount retry secretfile soft strictatime \
    transform_symlinks user users";

/// Defaults, of which the kernel shows only the opposite.
const IMPLIED: [(&str, &str); 8] = [
    ("exec", "noexec"),
    ("suid", "nosuid"),
    ("dev", "nodev"),
    ("atime", "noatime"),
    ("async", "sync"),
    ("uid=0", "uid="),
    ("gid=0", "gid="),
    ("mode=1777", "mode="),
];

/// What a state can say to keep a difference from counting.
#[derive(Args)]
#[args(inert("bind_mount_copy_active_opts"))]
pub struct Tolerance {
    /// Patterns for other names of the device.
    #[default]
    device_name_regex: Vec<String>,
    /// Options that the kernel does not show.
    #[default]
    hidden_opts: CommaList,
    /// The same.
    #[default]
    extra_mount_invisible_options: CommaList,
    /// The same, by the name before the `=`.
    #[default]
    extra_mount_invisible_keys: CommaList,
    /// The same, for each type of file system.
    #[default]
    extra_mount_ignore_fs_keys: Map,
    /// Options that the kernel shows under another name.
    #[default]
    extra_mount_translate_options: Map,
}

impl Tolerance {
    pub fn has_device(&self, cx: &Probe, mount: &Mount, wanted: &Entry) -> Result<bool> {
        if wanted.opts.iter().any(|option| option == "bind" || option == "rbind") {
            let identity = |path| Path::new(path).metadata().ok().map(|it| (it.dev(), it.ino()));
            return Ok(identity(&wanted.device) == identity(&wanted.name));
        }
        let mounted = unescape(&mount.device);
        for pattern in &self.device_name_regex {
            if pattern::Regex::new(pattern)?.match_start(&mounted)?.is_some() {
                return Ok(true);
            }
        }
        let device = match wanted.device.split_once('=') {
            Some(("UUID" | "LABEL" | "PARTUUID" | "PARTLABEL", _)) => {
                Command::new("findfs").arg(&wanted.device).query(cx)?.check()?.text()
            }
            _ => unescape(wanted.device.rsplit('#').next().unwrap_or_default()),
        };
        Ok(canonical(&device) == canonical(&mounted))
    }

    /// The wanted options that the mount lacks, and those of `former` that it should have lost.
    pub fn differing_options(
        &self,
        mount: &Mount,
        wanted: &Entry,
        former: &[String],
    ) -> Vec<String> {
        let shown = mount.options.iter().chain(&mount.super_options);
        let has = |option: &str| match IMPLIED.iter().find(|pair| pair.0 == option) {
            Some((_, other)) => !shown.clone().any(|it| it.starts_with(other) && it != option),
            // The file system may be writable elsewhere while this mount of it is not.
            None if option == "rw" || option == "ro" => mount.options.iter().any(|it| it == option),
            None => shown.clone().any(|it| self.as_shown(it) == option),
        };
        let visible = |options: &[String]| -> Vec<String> {
            let seen = options.iter().filter(|option| !self.is_unseen(option, &wanted.fstype));
            seen.map(|option| self.as_shown(option)).collect()
        };
        let (mut differing, former) = (visible(&wanted.opts), visible(former));
        let is_default =
            |it: &str| ["rw", "relatime"].contains(&it) || IMPLIED.iter().any(|pair| pair.0 == it);
        // An option with a value keeps it through a remount, so only switches can be dropped.
        let dropped = former.into_iter().filter(|it| !differing.contains(it) && !it.contains('='));
        let dropped: Vec<_> = dropped.filter(|it| !is_default(it) && has(it)).collect();
        differing.retain(|option| !has(option));
        differing.extend(dropped);
        differing.sort();
        differing
    }

    fn is_unseen(&self, option: &str, fstype: &str) -> bool {
        let key = option.split('=').next().unwrap_or_default();
        let for_type = self.extra_mount_ignore_fs_keys.get(fstype).and_then(Value::as_list);
        let lists = [
            &self.hidden_opts,
            &self.extra_mount_invisible_options,
            &self.extra_mount_invisible_keys,
        ];
        UNSEEN.split_whitespace().any(|it| it == key)
            || key.starts_with("x-")
            || (key == "size" && (fstype == "ramfs" || option.ends_with('%')))
            || lists.iter().any(|list| list.iter().any(|it| it == key || it == option))
            || for_type.unwrap_or_default().contains(&key.into())
    }

    fn as_shown(&self, option: &str) -> String {
        if let Some(translated) = self.extra_mount_translate_options.get(option) {
            return translated.to_string();
        }
        let numbered = |key, id: Option<u32>| id.map(|id| format!("{key}={id}"));
        let shown = match option.split_once('=').unwrap_or((option, "")) {
            ("tcp" | "udp", _) => Some(format!("proto={option}")),
            ("uid", user) => numbered("uid", account::uid(user)),
            ("gid", group) => numbered("gid", account::gid(group)),
            ("mode", mode) => Some(format!("mode={}", mode.trim_start_matches('0'))),
            ("size", size) => kilobytes(size).map(|size| format!("size={size}k")),
            ("nfsvers", version) => Some(format!("vers={version}")),
            _ => None,
        };
        shown.unwrap_or(option.into())
    }
}

fn kilobytes(size: &str) -> Option<u64> {
    let (number, unit) =
        size.split_at(size.find(|it: char| !it.is_ascii_digit()).unwrap_or(size.len()));
    let power = ["", "k", "m", "g", "t"].iter().position(|it| it.eq_ignore_ascii_case(unit))?;
    Some(number.parse::<u64>().ok()?.checked_mul(1 << (10 * power))?.div_ceil(1024))
}

/// Follows links, and a loop device to its file.
fn canonical(device: &str) -> String {
    if !device.starts_with('/') || device.starts_with("//") {
        return device.trim_end_matches('/').into();
    }
    let path = real_path(Path::new(device)).to_string_lossy().into_owned();
    let record = format!("/sys/block/{}/loop/backing_file", host::file::base_name(&path));
    std::fs::read_to_string(record).map_or(path, |file| file.trim_end().into())
}
