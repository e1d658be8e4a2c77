//! `group.*`: states for groups of users, through the `group` functions.

use std::collections::BTreeSet;

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use host::arguments::CommaList;
use value::{Map, Value, map};

use crate::forward::{change, look_up};

pub const MODULE: Module = Module::new("group", &[Absent::STATE, Present::STATE]);

/// Makes sure that a group exists. What is not given is left as it is.
#[derive(Args)]
#[args(state = "group.present", unsupported("local"))]
struct Present {
    /// The group.
    name: String,
    /// Its id. The default is the next free one.
    #[default]
    gid: Value,
    /// A new group's id is from the range for system groups.
    system: bool,
    /// Users who must be in it.
    #[default]
    addusers: CommaList,
    /// Users who must not.
    #[default]
    delusers: CommaList,
    /// All of its users, in place of `addusers` and `delusers`.
    members: Option<CommaList>,
    /// Another group may have the same id.
    non_unique: bool,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        if self.members.is_some() && !(self.addusers.is_empty() && self.delusers.is_empty()) {
            bail!(
                "Error: Conflicting options \"members\" with \"addusers\" and/or \"delusers\" can \
                 not be used together. "
            );
        }
        if self.addusers.iter().any(|user| self.delusers.contains(user)) {
            bail!("Error. Same user(s) can not be added and deleted simultaneously");
        }
        let Some(group) = look_up(cx, "group.info", name)? else {
            let preview = Outcome::pending(format!("Group {name} set to be added"));
            return Ok(Plan::change(preview, |cx| self.create(cx)));
        };
        let drift = self.drift(&group)?;
        if drift.is_empty() {
            return Ok(Plan::satisfied(format!("Group {name} is present and up to date")));
        }
        let lines: String = drift.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
        let comment = format!("The following group attributes are set to be changed:\n{lines}");
        Ok(Plan::change(Outcome::pending(&comment), move |cx| {
            self.apply(cx, &drift)?;
            let changes = map! { "Final" => "All changes applied successfully" };
            Ok(Outcome::success(comment).with_changes(changes))
        }))
    }
}

impl Present {
    fn gid(&self) -> Result<Option<u32>> {
        match self.gid.to() {
            _ if !self.gid.is_truthy() => Ok(None),
            Ok(gid) => Ok(Some(gid)),
            Err(_) => bail!("Invalid gid"),
        }
    }

    fn drift(&self, group: &Map) -> Result<Map> {
        let now: Vec<String> = group.get("members").cloned().unwrap_or_default().to()?;
        let gid = self.gid()?.filter(|gid| group.get("gid") != Some(&(*gid).into()));
        let members = self.members.as_deref();
        let replaced = members.filter(|all| BTreeSet::from_iter(*all) != BTreeSet::from_iter(&now));
        let joining = Value::from_iter(self.addusers.iter().filter(|user| !now.contains(user)));
        let leaving = match members {
            Some([]) => now.as_slice().into(),
            _ => Value::from_iter(self.delusers.iter().filter(|user| now.contains(user))),
        };
        let mut drift = map! { "gid" => gid, "members" => replaced, "addusers" => joining, "delusers" => leaving };
        drift.retain(|_, value| value.is_truthy());
        Ok(drift)
    }

    fn apply(&self, cx: &Ctx, drift: &Map) -> Result<()> {
        let call =
            |function, value: &Value| change(cx, function, Args::new().arg(&self.name).arg(value));
        for (key, value) in drift {
            let mut users = value.as_list().unwrap_or_default().iter();
            match key.to_string().as_str() {
                "addusers" => users.try_for_each(|user| call("group.adduser", user)),
                "delusers" => users.try_for_each(|user| call("group.deluser", user)),
                "members" => call("group.members", &value.to::<Vec<String>>()?.join(",").into()),
                _ => {
                    let args = Args::new().arg(&self.name).arg(value);
                    change(cx, "group.chgid", args.with("non_unique", self.non_unique))
                }
            }?;
        }
        Ok(())
    }

    fn create(&self, cx: &Ctx) -> Result<Outcome> {
        let (name, gid) = (&self.name, self.gid()?);
        if let Some(gid) = gid.filter(|_| !self.non_unique)
            && let Some(other) = host::account::group_name(gid)
        {
            bail!("Group {name} is not present but gid {gid} is already taken by group {other}");
        }
        let args = Args::new().arg(name).with("gid", gid).with("system", self.system);
        change(cx, "group.add", args.with("non_unique", self.non_unique))
            .map_err(|error| error.prefixed(format!("Failed to create new group {name}")))?;
        let info = || look_up(cx, "group.info", name).map(Option::unwrap_or_default);
        let empty = info()?;
        self.apply(cx, &self.drift(&empty)?).map_err(|error| error.with_changes(empty))?;
        Ok(Outcome::success(format!("New group {name} created")).with_changes(info()?))
    }
}

/// Makes sure that there is no such group.
#[derive(Args)]
#[args(state = "group.absent", unsupported("local"))]
struct Absent {
    /// The group.
    name: String,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        if look_up(cx, "group.info", name)?.is_none() {
            return Ok(Plan::satisfied("Group not present"));
        }
        Ok(Plan::change(Outcome::pending(format!("Group {name} is set for removal")), move |cx| {
            change(cx, "group.delete", Args::new().arg(name))?;
            Ok(Outcome::success(format!("Removed group {name}")).with_changes(map! { name => "" }))
        }))
    }
}
