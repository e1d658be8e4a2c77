//! Functions that read and set owners, modes, attributes and labels.

use std::os::unix::fs::MetadataExt;

use api::{Ctx, Error, Probe, Result, bail, function};
use host::account;
use host::file::label::{self, Label};
use host::file::{self, FilePath, Mode, Permissions, flags, group_name, user_name};
use host::process::Command;
use value::{Map, Value, map};

use super::status_of;

/// Returns the name of a user id, or the id if it has none.
#[function("file.uid_to_user")]
pub(super) fn uid_to_user(_: &Probe, uid: u32) -> Result<Value> {
    Ok(user_name(uid))
}

/// Returns the name of a group id, or the id if it has none.
#[function("file.gid_to_group")]
pub(super) fn gid_to_group(_: &Probe, gid: String) -> Result<Value> {
    Ok(account::gid(&gid).map_or("".into(), group_name))
}

/// Returns the id of a user, or empty text if there is no such user.
#[function("file.user_to_uid")]
pub(super) fn user_to_uid(_: &Probe, user: Option<String>) -> Result<Value> {
    let uid = user.map_or(Some(account::effective_uid()), |user| account::uid(&user));
    Ok(uid.map_or("".into(), Value::from))
}

/// Returns the id of a group, or empty text if there is no such group.
#[function("file.group_to_gid")]
pub(super) fn group_to_gid(_: &Probe, group: Option<String>) -> Result<Value> {
    Ok(group.and_then(|group| account::gid(&group)).map_or("".into(), Value::from))
}

/// Returns the id of a path's owner.
#[function("file.get_uid")]
pub(super) fn get_uid(
    _: &Probe,
    path: FilePath,
    #[default(true)] follow_symlinks: bool,
) -> Result<u32> {
    Ok(status_of(&path, follow_symlinks)?.uid())
}

/// Returns the id of a path's group.
#[function("file.get_gid")]
pub(super) fn get_gid(
    _: &Probe,
    path: FilePath,
    #[default(true)] follow_symlinks: bool,
) -> Result<u32> {
    Ok(status_of(&path, follow_symlinks)?.gid())
}

/// Returns the name of a path's owner.
#[function("file.get_user")]
pub(super) fn get_user(
    _: &Probe,
    path: FilePath,
    #[default(true)] follow_symlinks: bool,
) -> Result<Value> {
    Ok(user_name(status_of(&path, follow_symlinks)?.uid()))
}

/// Returns the name of a path's group.
#[function("file.get_group")]
pub(super) fn get_group(
    _: &Probe,
    path: FilePath,
    #[default(true)] follow_symlinks: bool,
) -> Result<Value> {
    Ok(group_name(status_of(&path, follow_symlinks)?.gid()))
}

/// Returns a path's mode, such as `0644`.
#[function("file.get_mode")]
pub(super) fn get_mode(
    _: &Probe,
    path: FilePath,
    #[default(true)] follow_symlinks: bool,
) -> Result<Mode> {
    Ok(Mode::of(&status_of(&path, follow_symlinks)?))
}

/// Sets a path's mode, and returns it.
#[function("file.set_mode")]
pub(super) fn set_mode(cx: &Ctx, path: FilePath, mode: Mode) -> Result<Mode> {
    if !path.exists() {
        bail!("{path}: File not found");
    }
    Permissions::mode(mode).apply(cx, &path, true)?;
    Ok(Mode::of(&file::status(&path)?))
}

/// Sets the owner and group of a path, or of what its symlink leads to. Returns nothing, or what
/// does not exist.
#[function("file.chown")]
pub(super) fn chown(cx: &Ctx, path: FilePath, user: Value, group: Value) -> Result<Option<String>> {
    let unknown = |name: &Value, id: fn(&str) -> Option<u32>| {
        name.is_truthy() && id(&name.to_string()).is_none()
    };
    let problems = [
        (unknown(&user, account::uid), "User does not exist\n"),
        (unknown(&group, account::gid), "Group does not exist\n"),
        (!file::occupied(&path), "File not found"),
    ];
    let problems: String = problems.iter().filter(|it| it.0).map(|it| it.1).collect();
    if !problems.is_empty() {
        return Ok(Some(problems));
    }
    file::change_owner(cx, &path, &Permissions::owned_by(cx, &user, &group)?, path.exists())
        .map(|()| None)
}

/// Sets the owner and group of a path itself, be it a symlink.
#[function("file.lchown")]
pub(super) fn lchown(cx: &Ctx, path: FilePath, user: Value, group: Value) -> Result<()> {
    file::change_owner(cx, &path, &Permissions::owned_by(cx, &user, &group)?, false)
}

/// Sets the group of a path. Returns nothing, or what does not exist.
#[function("file.chgrp")]
pub(super) fn chgrp(cx: &Ctx, path: FilePath, group: Value) -> Result<Option<String>> {
    status_of(&path, true)?;
    chown(cx, path, Value::Null, group)
}

/// Gives a path this owner, mode and attributes, adds what changed to the state result `ret`, and
/// returns that with the former owner and mode.
#[function("file.check_perms", unsupported("seuser", "serole", "setype", "serange"))]
#[expect(clippy::too_many_arguments, reason = "callers pass Salt's arguments by position")]
pub(super) fn check_perms(
    cx: &Ctx,
    name: FilePath,
    ret: Map,
    user: Value,
    group: Value,
    #[default] mode: Option<Mode>,
    attrs: Option<String>,
    follow_symlinks: bool,
) -> Result<Value> {
    let status = status_of(&name, follow_symlinks)?;
    let wanted = Permissions { mode, flags: attrs, ..Permissions::owned_by(cx, &user, &group)? };
    let drift = match cx.scope.test {
        true => wanted.drift(&name, &status)?,
        false => wanted.apply(cx, &name, follow_symlinks)?,
    };
    let mut result =
        map! { "name" => &name, "changes" => Map::new(), "comment" => "", "result" => true };
    result.extend(ret);
    if let Some(Value::Map(changes)) = result.get_mut("changes") {
        changes.extend(drift);
        if cx.scope.test && !changes.is_empty() {
            result.insert("result", ());
        }
    }
    let (user, group) = (user_name(status.uid()), group_name(status.gid()));
    Ok(Value::tuple([
        result,
        map! { "luser" => user, "lgroup" => group, "lmode" => Mode::of(&status) },
    ]))
}

/// Returns the `chattr` letters of a file, or of each file in a folder.
#[function("file.lsattr")]
pub(super) fn lsattr(_: &Probe, path: FilePath) -> Result<Map> {
    if !path.exists() {
        return Err(Error::invocation(format!("File or directory does not exist: {path}")));
    }
    let paths = match path.is_dir() {
        true => pattern::glob::expand(&format!("{}/*", pattern::glob::escape(path.as_str()))),
        false => vec![path.to_path_buf()],
    };
    let letters = |text: String| text.chars().map(String::from).collect::<Value>();
    let plain = paths.iter().filter(|path| path.is_file() || path.is_dir());
    Ok(plain.filter_map(|path| Some((path, letters(flags::get(path).ok()?)))).collect())
}

/// Adds or removes `chattr` letters, and says whether that worked. `flags=R` goes through folders.
#[function("file.chattr", unsupported("version"))]
pub(super) fn chattr(
    cx: &Ctx,
    #[rest] files: Vec<FilePath>,
    operator: String,
    attributes: String,
    #[name("flags")] options: Option<String>,
) -> Result<bool> {
    let (add, remove) = match &*operator {
        "add" => (&*attributes, ""),
        "remove" => ("", &*attributes),
        _ => {
            return Err(Error::invocation(
                "Need an operator: 'add' or 'remove' to modify attributes.",
            ));
        }
    };
    let mut paths: Vec<_> = files.iter().map(|path| path.to_path_buf()).collect();
    for folder in
        files.iter().filter(|it| it.is_dir() && options.as_ref().is_some_and(|it| it.contains('R')))
    {
        let entries = file::walk(folder, None)?.into_iter();
        paths.extend(
            entries.filter(|it| it.status.is_file() || it.status.is_dir()).map(|it| it.path),
        );
    }
    let failures = paths.iter().filter_map(|path| flags::change(cx, path, add, remove).err());
    Ok(failures.inspect(|error| tracing::error!("{error}")).count() == 0)
}

/// Returns a path's SELinux label.
#[function("file.get_selinux_context")]
pub(super) fn get_selinux_context(_: &Probe, path: FilePath) -> Result<String> {
    Ok(label::get(&path)
        .unwrap_or_else(|_| format!("No selinux context information is available for {path}")))
}

/// Sets parts of a path's SELinux label, and returns the whole.
#[function("file.set_selinux_context", unsupported("persist"))]
pub(super) fn set_selinux_context(
    cx: &Ctx,
    path: FilePath,
    user: Option<String>,
    role: Option<String>,
    r#type: Option<String>,
    range: Option<String>,
) -> Result<String> {
    Label([user, role, r#type, range]).apply(cx, &path)?;
    label::get(&path)
}

/// Gives a path the SELinux label that the policy has for it, and says whether that worked.
#[function("file.restorecon")]
pub(super) fn restorecon(cx: &Ctx, path: FilePath, recursive: bool) -> Result<bool> {
    Ok(Command::new("restorecon")
        .arg("-F")
        .flag("-R", recursive)
        .arg("--")
        .arg(&*path)
        .run(cx)?
        .success())
}
