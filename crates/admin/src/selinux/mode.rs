//! Whether SELinux enforces, now and after a reboot.

use std::path::{Path, PathBuf};

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, bail, function};
use host::file;
use value::map;

const CONFIG: &str = "/etc/selinux/config";
const ENFORCING: &str = "Enforcing";
const PERMISSIVE: &str = "Permissive";
const DISABLED: &str = "Disabled";

fn named(mode: &str) -> Result<&'static str> {
    Ok(match mode.to_lowercase().as_str() {
        "1" | "on" | "true" => ENFORCING,
        "0" | "off" | "false" => PERMISSIVE,
        word if word.starts_with('e') => ENFORCING,
        word if word.starts_with('p') => PERMISSIVE,
        word if word.starts_with('d') => DISABLED,
        _ => bail!("{mode} is not an accepted mode"),
    })
}

fn switch() -> Option<PathBuf> {
    ["/sys/fs/selinux/enforce", "/selinux/enforce"]
        .map(PathBuf::from)
        .into_iter()
        .find(|it| it.is_file())
}

fn running() -> &'static str {
    match switch().and_then(|path| std::fs::read(path).ok()) {
        Some(state) if state.starts_with(b"0") => PERMISSIVE,
        Some(_) => ENFORCING,
        None => DISABLED,
    }
}

fn configured() -> Option<&'static str> {
    let text = std::fs::read_to_string(CONFIG).ok()?;
    named(text.lines().find_map(|line| line.trim().strip_prefix("SELINUX="))?.trim()).ok()
}

fn with_mode(config: &str, mode: &str) -> String {
    let setting = format!("SELINUX={}\n", mode.to_lowercase());
    let is_setting = |line: &str| line.trim_start().starts_with("SELINUX=");
    if !config.lines().any(is_setting) {
        return setting + config;
    }
    config
        .split_inclusive('\n')
        .map(|line| if is_setting(line) { &setting } else { line })
        .collect()
}

fn set(cx: &Ctx, mode: &str) -> Result<()> {
    let path = Path::new(CONFIG);
    let config = String::from_utf8(file::read(path)?).context(file::cannot("read", path))?;
    if let Some(switch) = switch() {
        let state = if mode == ENFORCING { "1" } else { "0" };
        std::fs::write(&switch, state).context(file::cannot("write", &switch))?;
    }
    file::write(cx, path, with_mode(&config, mode))
}

/// Whether all is done that can be without a reboot, which switching SELinux on or off takes.
fn is_settled(wanted: &str, running: &str, configured: Option<&str>) -> bool {
    match configured {
        None => running == wanted,
        Some(configured) => {
            configured == wanted
                && (running == DISABLED || (running == ENFORCING) == (wanted == ENFORCING))
        }
    }
}

/// Returns where SELinux's file system is mounted, or `None`.
#[function("selinux.selinux_fs_path")]
pub fn selinux_fs_path(_cx: &Probe) -> Result<Option<PathBuf>> {
    Ok(switch().and_then(|it| it.parent().map(Into::into)))
}

/// Returns the mode in force.
#[function("selinux.getenforce")]
pub fn getenforce(_cx: &Probe) -> Result<&'static str> {
    Ok(running())
}

/// Returns the mode for the next boot.
#[function("selinux.getconfig")]
pub fn getconfig(_cx: &Probe) -> Result<Option<&'static str>> {
    Ok(configured())
}

/// Sets the mode, now and for the next boot, and returns the one in force.
#[function("selinux.setenforce")]
pub fn setenforce(cx: &Ctx, mode: String) -> Result<&'static str> {
    set(cx, named(&mode)?).map(|()| running())
}

/// Sets SELinux's mode, now and for the next boot.
#[derive(Args)]
#[args(state = "selinux.mode")]
pub struct InMode {
    /// `enforcing`, `permissive` or `disabled`.
    name: String,
}

impl State for InMode {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let (wanted, now, configured) = (named(&self.name)?, running(), configured());
        let report = move |comment: String, changes| {
            match running() {
                DISABLED if wanted != DISABLED => Outcome::failure(format!(
                    "SELinux is disabled, and will be in {wanted} mode after a reboot"
                )),
                _ => Outcome::success(comment),
            }
            .with_changes(changes)
        };
        if is_settled(wanted, now, configured) {
            return Ok(Plan::Done(report(format!("SELinux is already in {wanted} mode"), map! {})));
        }
        let old = configured.filter(|_| now == wanted).unwrap_or(now);
        let changes = map! { "old" => old, "new" => wanted };
        let preview = Outcome::pending(format!("SELinux mode is set to be changed to {wanted}"));
        Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
            set(cx, wanted)
                .map(|()| report(format!("SELinux has been set to {wanted} mode"), changes))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_setting_changes() {
        let config = "SELINUX=enforcing\n# SELINUX= is one of\nSELINUXTYPE=targeted";
        assert_eq!(with_mode(config, PERMISSIVE), config.replace("enforcing", "permissive"));
        assert_eq!(with_mode("# none\n", DISABLED), "SELINUX=disabled\n# none\n");
    }

    #[test]
    fn disabling_is_done_once_before_the_reboot() {
        assert!(is_settled(DISABLED, PERMISSIVE, Some(DISABLED)));
        assert!(!is_settled(DISABLED, ENFORCING, Some(DISABLED)));
        assert!(!is_settled(ENFORCING, ENFORCING, Some(PERMISSIVE)));
        assert!(!is_settled(ENFORCING, PERMISSIVE, Some(ENFORCING)));
    }
}
