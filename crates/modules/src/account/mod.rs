//! `user.*`, `group.*` and `shadow.*`, over the shadow suite's tools, which do the locking.

mod group;
mod shadow;
mod user;

use std::ops::Deref;
use std::path::Path;

use api::{Ctx, Probe, Result};
pub use group::MODULE as GROUP;
use host::account::{Group, User};
use host::process::{self, Command};
pub use shadow::MODULE as SHADOW;
pub use user::MODULE as USER;
use value::{ConvertError, FromValue, Value};

/// A user's or group's name, which can be neither an option nor more than one field of a record.
struct Name(String);

impl FromValue for Name {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let name: String = value.to()?;
        match process::operand("", &name).is_ok() && !name.contains([':', ',']) {
            true => Ok(Self(name)),
            false => Err(ConvertError::new("a name with no ':', ',' or leading '-'", &value)),
        }
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Whose accounts are meant: this host's, or those of the installation under a directory.
#[derive(api::Args)]
struct Root {
    /// The directory of another installation, whose accounts are meant.
    root: Option<String>,
}

impl Root {
    fn tool(&self, program: &str) -> Command {
        Command::new(program).option("--root", self.root.as_ref())
    }

    /// The fields of each record in a file such as `etc/passwd`.
    fn records(&self, file: &str) -> Vec<Vec<String>> {
        let bytes = std::fs::read(Path::new(self.root.as_deref().unwrap_or("/")).join(file));
        let text = String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned();
        let records = text.lines().filter(|line| line.contains(':') && !line.starts_with('#'));
        records.map(|line| line.split(':').map(Into::into).collect()).collect()
    }

    fn users(&self) -> Vec<User> {
        let user = |fields: Vec<String>| {
            let [name, password, uid, gid, gecos, home, shell] = fields.try_into().ok()?;
            let (uid, gid) = (uid.parse().ok()?, gid.parse().ok()?);
            Some(User { name, password, uid, gid, gecos, home: home.into(), shell: shell.into() })
        };
        match self.root {
            Some(_) => self.records("etc/passwd").into_iter().filter_map(user).collect(),
            None => User::all(),
        }
    }

    fn user(&self, name: &str) -> Option<User> {
        match self.root {
            Some(_) => self.users().into_iter().find(|user| user.name == name),
            None => User::by_name(name),
        }
    }

    fn groups(&self) -> Vec<Group> {
        let group = |fields: Vec<String>| {
            let [name, password, gid, members] = fields.try_into().ok()?;
            let members = members.split_terminator(',').map(Into::into).collect();
            Some(Group { name, password, gid: gid.parse().ok()?, members })
        };
        match self.root {
            Some(_) => self.records("etc/group").into_iter().filter_map(group).collect(),
            None => Group::all(),
        }
    }

    fn group(&self, name: &str) -> Option<Group> {
        match self.root {
            Some(_) => self.groups().into_iter().find(|group| group.name == name),
            None => Group::by_name(name),
        }
    }
}

fn attempt(cx: &Ctx, command: Command) -> Result<bool> {
    verdict(cx, command.run(cx)?)
}

/// Salt answers `False` and logs the reason. A state gets the reason, to put in its comment.
fn verdict(cx: &Probe, output: process::Output) -> Result<bool> {
    match output.check() {
        Ok(_) => Ok(true),
        Err(error) if cx.scope.state.is_some() => Err(error),
        Err(error) => {
            tracing::error!("{error}");
            Ok(false)
        }
    }
}
