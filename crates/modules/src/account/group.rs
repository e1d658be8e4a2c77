//! `group.*`.

use api::{Ctx, Module, Probe, Result, function};
use host::account::Group;
use host::arguments::CommaList;
use value::{Map, map};

use super::{Name, Root, attempt};

pub const MODULE: Module =
    Module::new("group", &[ADD, ADDUSER, CHGID, DELETE, DELUSER, GETENT, INFO, MEMBERS]);

fn describe(Group { name, password, gid, members }: Group) -> Map {
    map! { "name" => name, "passwd" => password, "gid" => gid, "members" => members }
}

/// Returns a group's entry, which is empty if there is none.
#[function("group.info")]
fn info(_: &Probe, name: String, #[flatten] root: Root) -> Result<Map> {
    Ok(root.group(&name).map(describe).unwrap_or_default())
}

/// Returns every group's entry.
#[function("group.getent", inert("refresh"))]
fn getent(_: &Probe, #[flatten] root: Root) -> Result<Vec<Map>> {
    Ok(root.groups().into_iter().map(describe).collect())
}

/// Creates a group. With `non_unique`, another may have the same id.
#[function("group.add", unsupported("local"))]
fn add(
    cx: &Ctx,
    name: Name,
    gid: Option<u32>,
    system: bool,
    #[flatten] root: Root,
    non_unique: bool,
) -> Result<bool> {
    let command = root.tool("groupadd").flag("--non-unique", non_unique && gid.is_some());
    attempt(cx, command.option("--gid", gid).flag("--system", system).arg(&*name))
}

/// Deletes a group.
#[function("group.delete", unsupported("local"))]
fn delete(cx: &Ctx, name: Name, #[flatten] root: Root) -> Result<bool> {
    attempt(cx, root.tool("groupdel").arg(&*name))
}

/// Changes a group's id.
#[function("group.chgid")]
fn chgid(cx: &Ctx, name: Name, gid: u32, #[flatten] root: Root, non_unique: bool) -> Result<bool> {
    let command = root.tool("groupmod").flag("--non-unique", non_unique);
    attempt(cx, command.option("--gid", Some(gid)).arg(&*name))
}

/// Adds a user to a group.
#[function("group.adduser")]
fn adduser(cx: &Ctx, name: Name, username: Name, #[flatten] root: Root) -> Result<bool> {
    attempt(cx, root.tool("gpasswd").args(["--add", &username, &name]))
}

/// Takes a user out of a group, if they are in it.
#[function("group.deluser")]
fn deluser(cx: &Ctx, name: Name, username: Name, #[flatten] root: Root) -> Result<bool> {
    if root.group(&name).is_none_or(|group| !group.members.contains(&username.0)) {
        return Ok(true);
    }
    attempt(cx, root.tool("gpasswd").args(["--delete", &username, &name]))
}

/// Replaces a group's members.
#[function("group.members")]
fn members(cx: &Ctx, name: Name, members_list: CommaList, #[flatten] root: Root) -> Result<bool> {
    attempt(cx, root.tool("gpasswd").args(["--members", &members_list.join(","), &name]))
}
