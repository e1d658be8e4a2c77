//! `disable_modules`, `whitelist_modules` and `whitelist_state_modules`.

use std::sync::Arc;

use api::{Kind, Lookup, Probe, Registry, Services, Signature, Source};
use config::Config;
use config::groups::MinionJobs;

/// Hides functions from every caller: jobs, templates and states alike.
struct Restricted {
    inner: Registry,
    rules: MinionJobs,
}

/// The services without the functions that the configuration forbids.
pub fn restricted(mut services: Services, config: &Config) -> Services {
    let rules = &config.minion_jobs;
    let lists = [&rules.disable_modules, &rules.whitelist_modules, &rules.whitelist_state_modules];
    if lists.iter().any(|list| !list.is_empty()) {
        let restricted = Restricted { inner: services.registry, rules: rules.clone() };
        services.registry = Registry(vec![Arc::new(restricted)]);
    }
    services
}

/// The setting that forbids this function, if one does.
fn forbidden_by(rules: &MinionJobs, kind: Kind, name: &str) -> Option<&'static str> {
    let module = name.split_once('.').map_or(name, |(module, _)| module);
    let names =
        |list: &[String]| list.iter().any(|entry| [module, name].contains(&users_name(entry)));
    let omits = |list: &[String]| !list.is_empty() && !names(list);
    match kind {
        Kind::Module if names(&rules.disable_modules) => Some("disable_modules"),
        Kind::Module if omits(&rules.whitelist_modules) => Some("whitelist_modules"),
        Kind::State if omits(&rules.whitelist_state_modules) => Some("whitelist_state_modules"),
        _ => None,
    }
}

/// Salt matches these settings against its source files, some of which are named otherwise.
fn users_name(entry: &str) -> &str {
    match entry {
        "cmdmod" => "cmd",
        "sysmod" => "sys",
        "aptpkg" | "yumpkg" | "zypperpkg" | "pacmanpkg" | "apkpkg" => "pkg",
        "systemd_service" | "debian_service" | "rh_service" | "linux_service" => "service",
        "useradd" => "user",
        "groupadd" => "group",
        "linux_shadow" => "shadow",
        "linux_sysctl" => "sysctl",
        "debconfmod" => "debconf",
        "logmod" => "log",
        "mod_random" => "random",
        other => other,
    }
}

impl Source for Restricted {
    fn find(&self, cx: &Probe, kind: Kind, name: &str) -> Lookup {
        match forbidden_by(&self.rules, kind, name) {
            Some(setting) => Lookup::Unavailable {
                reason: format!("The minion's {setting} setting forbids it."),
            },
            None => self.inner.lookup(cx, kind, name),
        }
    }

    fn list(&self, cx: &Probe, kind: Kind) -> Vec<Signature> {
        let mut all = self.inner.list(cx, kind);
        all.retain(|signature| forbidden_by(&self.rules, kind, signature.name).is_none());
        all
    }

    fn is_custom(&self, cx: &Probe, kind: Kind, name: &str) -> bool {
        self.inner.is_custom(cx, kind, name)
    }

    fn reload(&self, cx: &Probe) {
        self.inner.reload(cx);
    }
}

#[cfg(test)]
mod tests {
    use config::Role;
    use value::{list, map};

    use super::*;

    #[test]
    fn each_setting_forbids_its_own_kind() {
        let given = map! {
            "disable_modules" => list!["cmdmod", "test.sleep"],
            "whitelist_modules" => list!["cmd", "test"],
            "whitelist_state_modules" => "file",
        };
        let rules = Config::defaults(Role::Minion).with(&given).unwrap().minion_jobs;
        for (kind, name, expected) in [
            (Kind::Module, "cmd.run", Some("disable_modules")),
            (Kind::Module, "test.sleep", Some("disable_modules")),
            (Kind::Module, "test.ping", None),
            (Kind::Module, "file.remove", Some("whitelist_modules")),
            (Kind::State, "file.absent", None),
            (Kind::State, "cmd.run", Some("whitelist_state_modules")),
        ] {
            assert_eq!(forbidden_by(&rules, kind, name), expected, "{name}");
        }
    }
}
