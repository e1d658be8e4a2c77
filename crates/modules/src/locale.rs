//! `locale.*`: the host's default locale, and which locales it has.

use std::path::Path;

use api::{Context, Ctx, Module, Probe, Result, bail, function};
use host::file::TextFile;
use host::process::{self, Command};

use crate::assignments;

pub const MODULE: Module =
    Module::new("locale", &[AVAIL, GEN_LOCALE, GET_LOCALE, LIST_AVAIL, SET_LOCALE]);

/// The name ends up in a file that shells read.
fn checked(locale: &str) -> Result<&str> {
    if !locale.chars().all(|it| it.is_ascii_alphanumeric() || "_.-@ ".contains(it)) {
        bail!("{locale:?} is not a valid locale");
    }
    process::operand("locale", locale)
}

/// `en_US.UTF-8 UTF-8` and `en_US.utf8` are one locale.
fn canonical(locale: &str) -> String {
    locale.split(' ').next().unwrap_or_default().to_lowercase().replace('-', "")
}

/// The file and the variable that hold the default locale.
fn setting(cx: &Probe) -> (&'static Path, &'static str) {
    let all = [
        ("/etc/locale.conf", "LANG"),
        ("/etc/sysconfig/i18n", "LANG"),
        ("/etc/sysconfig/language", "RC_LANG"),
    ];
    let (path, name) = match cx.grain("os_family") == Some("Debian".into()) {
        true => ("/etc/default/locale", "LANG"),
        false => all.into_iter().find(|(path, _)| Path::new(path).exists()).unwrap_or(all[0]),
    };
    (Path::new(path), name)
}

/// Lists the locales that the host has.
#[function("locale.list_avail")]
fn list_avail(cx: &Probe) -> Result<Vec<String>> {
    Ok(Command::new("locale").arg("-a").query(cx)?.text().lines().map(Into::into).collect())
}

/// Returns whether the host has a locale.
#[function("locale.avail")]
fn avail(cx: &Probe, locale: String) -> Result<bool> {
    Ok(list_avail(cx)?.iter().any(|name| canonical(name) == canonical(&locale)))
}

/// Returns the default locale, which is empty if none is set.
#[function("locale.get_locale")]
fn get_locale(cx: &Probe) -> Result<String> {
    let (path, name) = setting(cx);
    Ok(assignments::get(path, name)?.unwrap_or_default())
}

/// Sets the default locale.
#[function("locale.set_locale")]
fn set_locale(cx: &Ctx, locale: String) -> Result<bool> {
    let ((path, name), locale) = (setting(cx), checked(&locale)?);
    // It tells systemd at once, but needs D-Bus and is switched off on newer Debian.
    if crate::service::is_booted() {
        Command::new("localectl").args(["set-locale", &format!("LANG={locale}")]).run(cx).ok();
    }
    if get_locale(cx)? != locale {
        assignments::set(cx, path, name, &format!("{name}=\"{locale}\""))?;
    }
    Ok(true)
}

/// Generates a locale.
#[function("locale.gen_locale", open, unsupported("verbose"))]
fn gen_locale(cx: &Ctx, locale: String) -> Result<bool> {
    let wanted = TextFile::read_or_empty(Path::new("/etc/locale.gen"))?;
    if !wanted.exists() {
        return define(cx, checked(&locale)?).map(|()| true);
    }
    let supported = TextFile::read(Path::new("/usr/share/i18n/SUPPORTED"))?;
    let line = supported.text().lines().find(|line| canonical(line) == canonical(&locale));
    let line =
        line.context(|| format!("Locale \"{locale}\" is not in {}", supported.path().display()))?;
    let is_it = |old: &str| old.trim_start_matches(['#', ' ']).trim_end() == line;
    let mut lines: Vec<_> = wanted.text().lines().collect();
    // The comment at the top may give the same line as an example.
    match lines.iter().rposition(|old| is_it(old)) {
        _ if lines.iter().any(|old| old.trim() == line) => {}
        Some(at) => lines[at] = line,
        None => lines.push(line),
    }
    wanted.save(cx, &(lines.join("\n") + "\n"))?;
    Command::new("locale-gen").run(cx)?.check().map(|_| true)
}

/// For hosts that keep no list of locales to generate.
fn define(cx: &Ctx, locale: &str) -> Result<()> {
    let (name, charmap) = locale.split_once(' ').unwrap_or((locale, ""));
    let (base, modifier) = name.split_at(name.find('@').unwrap_or(name.len()));
    let (language, codeset) = base.split_once('.').unwrap_or((base, charmap));
    let codeset = if canonical(codeset) == "utf8" { "UTF-8" } else { codeset };
    let command =
        Command::new("localedef").args(["--quiet", "-i", &format!("{language}{modifier}")]);
    command
        .option("-f", Some(codeset).filter(|it| !it.is_empty()))
        .arg(name)
        .run(cx)?
        .check()
        .map(drop)
}
