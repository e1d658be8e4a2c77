//! `user.*`.

use std::collections::BTreeSet;

use api::{Args, Context, Ctx, Module, Probe, Result, bail, function};
use host::account::{self, User};
use host::arguments::CommaList;
use value::{Map, Value, map};

use super::{Name, Root, attempt, verdict};

pub const MODULE: Module = Module::new(
    "user",
    &[
        ADD,
        CHFULLNAME,
        CHGID,
        CHGROUPS,
        CHHOME,
        CHHOMEPHONE,
        CHOTHER,
        CHROOMNUMBER,
        CHSHELL,
        CHUID,
        CHWORKPHONE,
        DELETE,
        GETENT,
        INFO,
        LIST_GROUPS,
        LIST_USERS,
        PRIMARY_GROUP,
        RENAME,
    ],
);

/// The parts of the comment field, which has commas between them.
const GECOS: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

fn split_gecos(gecos: &str) -> [&str; 5] {
    let mut parts = gecos.splitn(GECOS.len(), ',');
    GECOS.map(|_| parts.next().unwrap_or_default())
}

fn join_gecos(parts: [&str; 5]) -> String {
    parts.join(",").trim_end_matches(',').into()
}

fn group_names(user: &User, root: &Root) -> BTreeSet<String> {
    if root.root.is_none() {
        return account::group_names(user);
    }
    let groups = root.groups().into_iter();
    groups
        .filter(|it| it.gid == user.gid || it.members.contains(&user.name))
        .map(|it| it.name)
        .collect()
}

fn describe(user: &User, root: &Root) -> Map {
    let mut info = map! {
        "gid" => user.gid,
        "groups" => group_names(user, root),
        "home" => &user.home,
        "name" => &user.name,
        "passwd" => &user.password,
        "shell" => &user.shell,
        "uid" => user.uid,
    };
    info.extend(GECOS.into_iter().zip(split_gecos(&user.gecos)));
    info
}

fn existing(name: &str, root: &Root) -> Result<User> {
    root.user(name).context(|| format!("User '{name}' does not exist"))
}

/// Returns a user's account, which is empty if there is none.
#[function("user.info")]
fn info(_: &Probe, name: Value, #[flatten] root: Root) -> Result<Map> {
    // Templates ask about a user that pillar may have left as `None`.
    Ok(root.user(&name.to_string()).map(|user| describe(&user, &root)).unwrap_or_default())
}

/// Returns every account.
#[function("user.getent", inert("refresh"))]
fn getent(_: &Probe, #[flatten] root: Root) -> Result<Vec<Map>> {
    Ok(root.users().iter().map(|user| describe(user, &root)).collect())
}

/// Lists the users' names.
#[function("user.list_users")]
fn list_users(_: &Probe, #[flatten] root: Root) -> Result<BTreeSet<String>> {
    Ok(root.users().into_iter().map(|user| user.name).collect())
}

/// Lists a user's groups, the primary one included.
#[function("user.list_groups")]
fn list_groups(_: &Probe, name: String) -> Result<BTreeSet<String>> {
    Ok(User::by_name(&name).map(|user| account::group_names(&user)).unwrap_or_default())
}

/// Returns the name of a user's primary group.
#[function("user.primary_group")]
fn primary_group(_: &Probe, name: String) -> Result<String> {
    let gid = existing(&name, &Root { root: None })?.gid;
    Ok(account::group_name(gid).unwrap_or_else(|| gid.to_string()))
}

#[derive(Args)]
#[args(unsupported("local"), inert("loginclass"))]
struct NewUser {
    /// The user's id. The default is the next free one.
    uid: Option<String>,
    /// The primary group, by name or id.
    gid: Option<String>,
    /// Further groups.
    #[default]
    groups: CommaList,
    /// The home directory.
    home: Option<String>,
    /// The login shell.
    shell: Option<String>,
    /// Off, another user may have the same id.
    #[default(true)]
    unique: bool,
    /// Takes an id from the range for system accounts.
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
    /// Makes the home directory.
    #[default(true)]
    createhome: bool,
    /// Leaves the user out of the `lastlog` and `faillog` files.
    nologinit: bool,
    /// Whether a group of the same name is made. The default is in `login.defs`.
    usergroup: Option<bool>,
}

/// Creates a user.
#[function("user.add")]
fn add(cx: &Ctx, name: Name, #[flatten] new: NewUser, #[flatten] root: Root) -> Result<bool> {
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let parts = [&new.fullname, &new.roomnumber, &new.workphone, &new.homephone, &new.other];
    let gecos = join_gecos(parts.map(|part| part.as_deref().unwrap_or_default()));
    // `useradd` refuses to make a group that is there already.
    let has_own_group = new.groups.contains(&name.0) || new.usergroup == Some(true);
    let own_group = root.group(&name).filter(|_| has_own_group).map(|group| group.name);
    let primary = given(new.gid).or(own_group);
    // As in Salt, naming the primary group alone does not list the user among its members.
    let is_primary = |wanted: &String| {
        let same = |gid: &String| {
            gid == wanted || root.group(wanted).is_some_and(|it| it.gid.to_string() == *gid)
        };
        primary.as_ref().is_some_and(same)
    };
    let groups = (!new.groups.iter().all(is_primary)).then(|| new.groups.join(","));
    let command = (root.tool("useradd"))
        .flag("--user-group", primary.is_none() && new.usergroup == Some(true))
        .flag("--no-user-group", new.usergroup == Some(false))
        .option("--gid", primary)
        .option("--groups", groups)
        .flag("--non-unique", !new.unique && new.uid.is_some())
        .option("--uid", given(new.uid))
        .option("--home-dir", given(new.home))
        .option("--shell", given(new.shell))
        .option("--comment", given(Some(gecos)))
        .flag("--system", new.system)
        .flag("--no-log-init", new.nologinit)
        .arg(if new.createhome { "-m" } else { "-M" });
    attempt(cx, command.arg(&*name))
}

/// Deletes a user; with `remove`, their home too; with `force`, even while they are logged in.
#[function("user.delete", unsupported("local"))]
fn delete(cx: &Ctx, name: Name, remove: bool, force: bool, #[flatten] root: Root) -> Result<bool> {
    let output = root.tool("userdel").flag("-r", remove).flag("-f", force).arg(&*name).run(cx)?;
    // Debian's says 12 of a mailbox that never existed.
    let missed_mailbox = output.code == 12 && output.error_text().contains("mail");
    Ok(missed_mailbox || verdict(cx, output)?)
}

fn modify(cx: &Ctx, name: &str, root: &Root, args: &[&str]) -> Result<bool> {
    existing(name, root)?;
    attempt(cx, root.tool("usermod").args(args).arg(name))
}

/// Changes a user's id.
#[function("user.chuid")]
fn chuid(cx: &Ctx, name: Name, uid: u32, #[flatten] root: Root) -> Result<bool> {
    modify(cx, &name, &root, &["--uid", &uid.to_string()])
}

/// Changes a user's primary group.
#[function("user.chgid")]
fn chgid(cx: &Ctx, name: Name, gid: Name, #[flatten] root: Root) -> Result<bool> {
    modify(cx, &name, &root, &["--gid", &gid])
}

/// Changes a user's login shell.
#[function("user.chshell")]
fn chshell(cx: &Ctx, name: Name, shell: String, #[flatten] root: Root) -> Result<bool> {
    modify(cx, &name, &root, &["--shell", &shell])
}

/// Changes a user's home directory; with `persist`, moves what is in it, unless the new one exists.
#[function("user.chhome")]
fn chhome(
    cx: &Ctx,
    name: Name,
    home: String,
    persist: bool,
    #[flatten] root: Root,
) -> Result<bool> {
    let place = format!("{}{home}", root.root.as_deref().unwrap_or_default());
    match persist && !std::path::Path::new(&place).exists() {
        true => modify(cx, &name, &root, &["--move-home", "--home", &home]),
        false => modify(cx, &name, &root, &["--home", &home]),
    }
}

/// Sets a user's further groups, or with `append` adds to them.
#[function("user.chgroups")]
fn chgroups(
    cx: &Ctx,
    name: Name,
    groups: CommaList,
    append: bool,
    #[flatten] root: Root,
) -> Result<bool> {
    let command = root.tool("usermod").flag("--append", append).arg("--groups");
    let output = command.args([&groups.join(","), &name.0]).run(cx)?;
    if !output.error_text().contains("not found in") {
        return verdict(cx, output);
    }
    // A user from a directory service can still join local groups.
    let join = |group| attempt(cx, root.tool("gpasswd").args(["--add", &name, "--", group]));
    groups.iter().try_fold(true, |all, group| Ok(join(group)? && all))
}

/// Gives a user another name.
#[function("user.rename")]
fn rename(cx: &Ctx, name: Name, new_name: Name, #[flatten] root: Root) -> Result<bool> {
    if root.user(&new_name).is_some() {
        bail!("User '{}' already exists", &*new_name);
    }
    modify(cx, &name, &root, &["--login", &new_name])
}

fn set_gecos(cx: &Ctx, name: &str, root: &Root, index: usize, text: Value) -> Result<bool> {
    let (user, text) = (existing(name, root)?, text.to::<Option<String>>()?.unwrap_or_default());
    let mut parts = split_gecos(&user.gecos);
    parts[index] = &text;
    modify(cx, name, root, &["--comment", &join_gecos(parts)])
}

/// Changes a user's full name.
#[function("user.chfullname")]
fn chfullname(cx: &Ctx, name: Name, fullname: Value, #[flatten] root: Root) -> Result<bool> {
    set_gecos(cx, &name, &root, 0, fullname)
}

/// Changes a user's room number.
#[function("user.chroomnumber")]
fn chroomnumber(cx: &Ctx, name: Name, roomnumber: Value, #[flatten] root: Root) -> Result<bool> {
    set_gecos(cx, &name, &root, 1, roomnumber)
}

/// Changes a user's telephone number at work.
#[function("user.chworkphone")]
fn chworkphone(cx: &Ctx, name: Name, workphone: Value, #[flatten] root: Root) -> Result<bool> {
    set_gecos(cx, &name, &root, 2, workphone)
}

/// Changes a user's telephone number at home.
#[function("user.chhomephone")]
fn chhomephone(cx: &Ctx, name: Name, homephone: Value, #[flatten] root: Root) -> Result<bool> {
    set_gecos(cx, &name, &root, 3, homephone)
}

/// Changes the rest of a user's comment field.
#[function("user.chother")]
fn chother(cx: &Ctx, name: Name, other: Value, #[flatten] root: Root) -> Result<bool> {
    set_gecos(cx, &name, &root, 4, other)
}
