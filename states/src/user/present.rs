//! `user.present`.

use std::collections::BTreeSet;
use std::path::Path;

use api::{Args, Ctx, Outcome, Plan, Probe, Result, State, bail};
use host::account;
use host::arguments::CommaList;
use host::file::{self, Mode, Permissions};
use value::{Map, Value};

use super::password::{self, Password, REDACTED};
use crate::forward::{change, look_up};

/// Makes sure that a user exists. What is not given is left as it is.
#[derive(Args)]
#[args(
    state = "user.present",
    unsupported("local"),
    inert("loginclass", "win_homedrive", "win_profile", "win_logonscript", "win_description")
)]
pub struct Present {
    /// The user.
    name: String,
    /// Their id. The default is the next free one.
    #[default]
    uid: Value,
    /// Their primary group, by name or id.
    #[default]
    gid: Value,
    /// Whether their primary group is one of their own name. The default is in `login.defs`.
    usergroup: Option<bool>,
    /// Their further groups, which must exist.
    groups: Option<CommaList>,
    /// Further groups that they join if those exist.
    #[default]
    optional_groups: CommaList,
    /// Takes them out of groups that neither list has, if either is given.
    #[default(true)]
    remove_groups: bool,
    /// Their home directory.
    home: Option<String>,
    /// Makes the home directory.
    #[default(true)]
    createhome: bool,
    /// Moves the old home directory when `home` changes.
    persist_home: bool,
    /// Their login shell.
    shell: Option<String>,
    /// Off, another user may have the same id.
    #[default(true)]
    unique: bool,
    /// A new user's id is from the range for system accounts.
    system: bool,
    /// The first part of the comment field.
    fullname: Option<String>,
    /// Its second part.
    roomnumber: Option<String>,
    /// Its third part.
    workphone: Option<String>,
    /// Its fourth part.
    homephone: Option<String>,
    /// The rest of it.
    other: Option<String>,
    /// Leaves a new user out of the `lastlog` and `faillog` files.
    nologinit: bool,
    /// Lets an existing user's id change. Files outside their home keep the old one.
    allow_uid_change: bool,
    /// Lets an existing user's primary group change.
    allow_gid_change: bool,
    #[flatten]
    password: Password,
}

/// What differs from an existing account, under the names that a dry run shows.
struct Drift {
    account: Map,
    shadow: Map,
    gecos: Map,
}

impl Drift {
    fn lines(&self) -> String {
        let line = |(key, value): (&Value, &Value)| match *key == "passwd" {
            true => format!("{key}: {REDACTED}\n"),
            false => format!("{key}: {value}\n"),
        };
        self.account.iter().chain(&self.shadow).chain(&self.gecos).map(line).collect()
    }
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        if let Some((_, text)) = self.gecos().find(|(key, it)| *key != "other" && it.contains(','))
        {
            bail!("Unsupported char ',' in {text}");
        }
        let (groups, missing) = self.existing_groups(cx)?;
        let Some(account) = look_up(cx, "user.info", name)? else {
            let pending = missing.map(|names| format!(" (pending groups: {names})"));
            let comment = format!("User {name} set to be added{}", pending.unwrap_or_default());
            return Ok(Plan::change(Outcome::pending(comment), move |cx| self.create(cx, &groups)));
        };
        let drift = self.drift(cx, &account, &groups)?;
        self.check_ids_may_change(&account, &drift)?;
        let mut lines = drift.lines();
        if lines.is_empty() {
            return Ok(Plan::satisfied(format!("User {name} is present and up to date")));
        }
        lines.extend(missing.map(|names| format!("groups (pending creation): {names}\n")));
        let comment = format!("The following user attributes are set to be changed:\n{lines}");
        Ok(Plan::change(Outcome::pending(comment), move |cx| self.update(cx, &account, &drift)))
    }
}

impl Present {
    fn gecos(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let all = [
            ("fullname", &self.fullname),
            ("roomnumber", &self.roomnumber),
            ("workphone", &self.workphone),
            ("homephone", &self.homephone),
            ("other", &self.other),
        ];
        all.into_iter().filter_map(|(key, text)| Some((key, text.as_ref()?)))
    }

    /// The wanted groups that exist, and in a dry run the required ones that do not yet.
    fn existing_groups(&self, cx: &Probe) -> Result<(BTreeSet<String>, Option<String>)> {
        let required = self.groups.as_deref().unwrap_or_default();
        let mut existing = BTreeSet::new();
        for name in required.iter().chain(&*self.optional_groups) {
            existing.extend(look_up(cx, "group.info", name)?.map(|_| name.clone()));
        }
        let missing: Vec<_> =
            required.iter().filter(|it| !existing.contains(*it)).cloned().collect();
        if !missing.is_empty() && !cx.scope.test {
            bail!("The following group(s) are not present: {}", missing.join(","));
        }
        Ok((existing, Some(missing.join(",")).filter(|names| !names.is_empty())))
    }

    /// The primary group that an existing user is to have, as it was written.
    fn primary_group(&self) -> Option<Value> {
        let own = self.usergroup == Some(true) && account::Group::by_name(&self.name).is_some();
        Some(if own { self.name.as_str().into() } else { self.gid.clone() })
            .filter(|group| !group.is_null() && *group != "")
    }

    fn drift(&self, cx: &Probe, now: &Map, groups: &BTreeSet<String>) -> Result<Drift> {
        let differs = |key: &str, text: &String| now.get_str(key) != Some(text);
        let id = |key: &str| now.get(key).and_then(|id| id.to::<u32>().ok());
        let mut account = Map::new();
        if self.uid.is_truthy() && self.uid.to().ok() != id("uid") {
            account.insert("uid", &self.uid);
        }
        let primary = self.primary_group();
        let new_gid = primary.as_ref().map_or(id("gid"), |group| account::gid(&group.to_string()));
        account.extend(primary.filter(|_| new_gid != id("gid")).map(|group| ("gid", group)));
        let member_of = now.get("groups").cloned().unwrap_or_default().to()?;
        let groups = self.group_drift(groups, member_of, [id("gid"), new_gid]);
        account.extend(groups.map(|groups| ("groups", groups)));
        let home = self.home.as_ref().filter(|home| !home.is_empty());
        account.extend(home.filter(|it| differs("home", it)).map(|home| ("home", home)));
        let home = home.map(String::as_str).or(now.get_str("home"));
        let absent_home = home.filter(|home| self.createhome && !Path::new(home).is_dir());
        account.extend(absent_home.map(|home| ("homeDoesNotExist", home)));
        let shell = self.shell.as_ref().filter(|it| !it.is_empty() && differs("shell", it));
        account.extend(shell.map(|shell| ("shell", shell)));
        let shadow = self.password.drift(cx, &password::entry(cx, &self.name)?)?;
        let gecos = self.gecos().filter(|(key, text)| differs(key, text)).collect();
        Ok(Drift { account, shadow, gecos })
    }

    /// The further groups to set, if they are not those. Ids are compared, as names can share one.
    fn group_drift(
        &self,
        listed: &BTreeSet<String>,
        member_of: Vec<String>,
        [old_primary, new_primary]: [Option<u32>; 2],
    ) -> Option<BTreeSet<String>> {
        let mut wanted = listed.clone();
        if !self.remove_groups || (self.groups.is_none() && listed.is_empty()) {
            wanted.extend(member_of.iter().cloned());
        }
        wanted.retain(|name| account::gid(name) != new_primary);
        let counted = member_of.iter().filter(|it| **it != self.name || wanted.contains(*it));
        let mut now: BTreeSet<_> = counted.map(|name| account::gid(name)).collect();
        now.retain(|gid| *gid != old_primary && *gid != new_primary);
        let ids: BTreeSet<_> = wanted.iter().map(|name| account::gid(name)).collect();
        (ids != now).then_some(wanted)
    }

    fn check_ids_may_change(&self, now: &Map, drift: &Drift) -> Result<()> {
        for (key, allowed) in [("uid", self.allow_uid_change), ("gid", self.allow_gid_change)] {
            if let (Some(old), Some(new), false) = (now.get(key), drift.account.get(key), allowed) {
                bail!(
                    "Changing {key} ({old} -> {new}) not permitted, set allow_{key}_change to True \
                     to force this change. Note that this will not change file ownership."
                );
            }
        }
        Ok(())
    }

    fn create(&self, cx: &Ctx, groups: &BTreeSet<String>) -> Result<Outcome> {
        let name = &self.name;
        let args = Args::from(Map::from_iter(self.gecos()))
            .arg(name)
            .with("uid", &self.uid)
            .with("gid", &self.gid)
            .with("groups", groups.clone())
            .with("home", self.home.as_ref())
            .with("shell", self.shell.as_ref())
            .with("unique", self.unique)
            .with("system", self.system)
            .with("createhome", self.createhome)
            .with("nologinit", self.nologinit)
            .with("usergroup", self.usergroup);
        change(cx, "user.add", args)
            .map_err(|it| it.prefixed(format!("Failed to create new user {name}")))?;
        let mut changes = look_up(cx, "user.info", name)?.unwrap_or_default();
        changes.extend((!self.createhome).then_some(("home", "")));
        let drift = self.password.drift(cx, &password::entry(cx, name)?)?;
        password::apply(cx, name, &drift).map_err(|error| error.with_changes(changes.clone()))?;
        changes.extend(self.password.initial_changes(&drift));
        Ok(Outcome::success(format!("New user {name} created")).with_changes(changes))
    }

    fn update(&self, cx: &Ctx, before: &Map, drift: &Drift) -> Result<Outcome> {
        let name = &self.name;
        let shadow_before = password::entry(cx, name)?;
        let applied = self.apply(cx, drift);
        let differences = |before: &Map, mut after: Map| {
            after.retain(|key, value| before.get(key) != Some(value));
            after
        };
        let mut changes = differences(before, look_up(cx, "user.info", name)?.unwrap_or_default());
        changes.extend(differences(&shadow_before, password::entry(cx, name)?));
        changes.get_mut("passwd").into_iter().for_each(|hash| *hash = REDACTED.into());
        let outcome = match applied {
            Err(error) => Outcome::failure(format!("Failed to update user {name}: {error}")),
            Ok(()) if changes.is_empty() => {
                Outcome::success(format!("User {name} is present and up to date"))
            }
            Ok(()) => Outcome::success(format!("Updated user {name}")),
        };
        Ok(outcome.with_changes(changes))
    }

    fn apply(&self, cx: &Ctx, drift: &Drift) -> Result<()> {
        password::apply(cx, &self.name, &drift.shadow)?;
        for (key, value) in drift.account.iter().chain(&drift.gecos) {
            let args = Args::new().arg(&self.name).arg(value);
            match key.to_string().as_str() {
                "groups" => change(cx, "user.chgroups", args.arg(!self.remove_groups)),
                "home" => change(cx, "user.chhome", args.arg(self.persist_home)),
                "homeDoesNotExist" => self.make_home(cx, Path::new(&value.to_string())),
                _ => change(cx, &format!("user.ch{key}"), args),
            }?;
        }
        Ok(())
    }

    fn make_home(&self, cx: &Ctx, home: &Path) -> Result<()> {
        let account = look_up(cx, "user.info", &self.name)?.unwrap_or_default();
        let [uid, gid] = ["uid", "gid"].map(|key| account.get(key).cloned().unwrap_or_default());
        file::make_parents(cx, home, &Permissions::mode(Mode(0o755)))?;
        let owned = Permissions::owned_by(cx, &uid, &gid)?.with_mode(Some(Mode(0o755)));
        file::make_folders(cx, home, &owned)
    }
}
