//! The arguments that belong to the engine, whichever state they are written under.

/// An edge between two states. Where a state has several dependents, the later kinds have more say
/// in how early it runs, so the order here is visible to users.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Requisite {
    Onfail,
    OnfailAny,
    OnfailAll,
    Require,
    RequireAny,
    Onchanges,
    OnchangesAny,
    Watch,
    WatchAny,
    Prereq,
}

impl Requisite {
    /// In the order that a state's requisites are resolved.
    pub const ALL: [Self; 10] = [
        Self::Require,
        Self::RequireAny,
        Self::Watch,
        Self::WatchAny,
        Self::Prereq,
        Self::Onfail,
        Self::OnfailAny,
        Self::OnfailAll,
        Self::Onchanges,
        Self::OnchangesAny,
    ];

    pub fn named(keyword: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.keyword() == keyword)
    }

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Onfail => "onfail",
            Self::OnfailAny => "onfail_any",
            Self::OnfailAll => "onfail_all",
            Self::Require => "require",
            Self::RequireAny => "require_any",
            Self::Onchanges => "onchanges",
            Self::OnchangesAny => "onchanges_any",
            Self::Watch => "watch",
            Self::WatchAny => "watch_any",
            Self::Prereq => "prereq",
        }
    }
}

/// The requisites that are written on the target's side, each with the one that it stands for.
pub const INVERSE_REQUISITES: [(&str, &str); 5] = [
    ("require_in", "require"),
    ("watch_in", "watch"),
    ("onfail_in", "onfail"),
    ("onchanges_in", "onchanges"),
    ("prereq_in", "prereq"),
];

/// Salt's keywords that Sylvite lacks. A state does its work without them.
pub const UNSUPPORTED: [&str; 2] = ["aggregate", "beacon"];

/// Keywords other than requisites.
const OPTIONS: &[&str] = &[
    "aggregate",
    "beacon",
    "check_cmd",
    "cmd_opts_exclude",
    "creates",
    "failhard",
    "fire_event",
    "force_reload_modules",
    "fun",
    "listen_in",
    "no_log",
    "onfail_stop",
    "onlyif",
    "order",
    "parallel",
    "reload_grains",
    "reload_modules",
    "reload_pillar",
    "retry",
    "runas",
    "runas_password",
    "saltenv",
    "sfun",
    "state",
    "umask",
    "unless",
    "use",
    "use_in",
];

/// Whether `name` holds a list of targets to which `extend` adds.
pub fn is_requisite_list(name: &str) -> bool {
    name == "listen" || Requisite::named(name).is_some()
}

/// Every keyword that users write.
pub fn all() -> impl Iterator<Item = &'static str> {
    let direct = Requisite::ALL.into_iter().map(Requisite::keyword).chain(["listen"]);
    direct.chain(INVERSE_REQUISITES.map(|(inverse, _)| inverse)).chain(OPTIONS.iter().copied())
}

/// Whether a state gets this argument only if it declares it.
pub fn is_keyword(name: &str) -> bool {
    name.starts_with("__")
        || is_requisite_list(name)
        || INVERSE_REQUISITES.iter().any(|(inverse, _)| *inverse == name)
        || OPTIONS.contains(&name)
}
