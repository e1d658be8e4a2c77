//! `user.*`: states for accounts, through the `user`, `group` and `shadow` functions.

mod password;
mod present;

use api::{Args, Module, Outcome, Plan, Probe, Result, State};
use value::{Map, Value};

use crate::forward::{change, look_up};

pub const MODULE: Module = Module::new("user", &[Absent::STATE, present::Present::STATE]);

/// Makes sure that there is no such user.
#[derive(Args)]
#[args(state = "user.absent", unsupported("local"))]
struct Absent {
    /// The user.
    name: String,
    /// Removes their home directory too.
    purge: bool,
    /// Removes them even while they are logged in.
    force: bool,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        let Some(account) = look_up(cx, "user.info", name)? else {
            return Ok(Plan::satisfied(format!("User {name} is not present")));
        };
        Ok(Plan::change(Outcome::pending(format!("User {name} set for removal")), move |cx| {
            change(cx, "user.delete", Args::new().arg(name).arg(self.purge).arg(self.force))?;
            let mut changes = Map::new();
            for group in account.get("groups").and_then(Value::as_list).unwrap_or_default() {
                if look_up(cx, "group.info", &group.to_string())?.is_none() {
                    changes.insert(format!("{group} group"), "removed");
                }
            }
            changes.insert(name, "removed");
            Ok(Outcome::success(format!("Removed user {name}")).with_changes(changes))
        }))
    }
}
