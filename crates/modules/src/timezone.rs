//! `timezone.*`: the host's time zone and hardware clock.

use std::path::{Path, PathBuf};

use api::{Context, Ctx, Error, Module, Probe, Result, function};
use host::file::{self, TextFile};
use host::process::Command;

use crate::assignments;
use crate::service::is_booted;

pub const MODULE: Module = Module::new(
    "timezone",
    &[GET_HWCLOCK, GET_OFFSET, GET_ZONE, GET_ZONECODE, SET_HWCLOCK, SET_ZONE, ZONE_COMPARE],
);

const LOCALTIME: &str = "/etc/localtime";
const ADJTIME: &str = "/etc/adjtime";

fn zone_file(zone: &str) -> Result<PathBuf> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "/_+-".contains(it);
    let path = PathBuf::from(format!("/usr/share/zoneinfo/{zone}"));
    let found = (zone.chars().all(is_plain) && path.is_file()).then_some(path);
    found.ok_or_else(|| Error::invocation(format!("Can't find a local timezone \"{zone}\"")))
}

fn linked_zone() -> Option<String> {
    Some(Path::new(LOCALTIME).read_link().ok()?.to_str()?.split_once("zoneinfo/")?.1.into())
}

/// Returns the time zone's name, such as `Europe/Berlin`.
#[function("timezone.get_zone")]
fn get_zone(_: &Probe) -> Result<String> {
    let written = || Some(std::fs::read_to_string("/etc/timezone").ok()?.trim().to_owned());
    let unset = || (!Path::new(LOCALTIME).exists()).then(|| "UTC".into());
    linked_zone().or_else(written).or_else(unset).context(|| "Unable to determine timezone")
}

/// Returns the time zone's abbreviation, such as `CET`.
#[function("timezone.get_zonecode")]
fn get_zonecode(cx: &Probe) -> Result<String> {
    Ok(Command::new("date").arg("+%Z").query(cx)?.check()?.text())
}

/// Returns the offset from UTC, such as `+0100`.
#[function("timezone.get_offset")]
fn get_offset(cx: &Probe) -> Result<String> {
    Ok(Command::new("date").arg("+%z").query(cx)?.check()?.text())
}

/// Returns whether this is the host's time zone.
#[function("timezone.zone_compare")]
fn zone_compare(_: &Probe, timezone: String) -> Result<bool> {
    let rules = zone_file(&timezone)?;
    Ok(match linked_zone() {
        Some(zone) => zone == timezone,
        None => std::fs::read(LOCALTIME).ok() == Some(file::read(&rules)?),
    })
}

/// Sets the time zone.
#[function("timezone.set_zone")]
fn set_zone(cx: &Ctx, timezone: String) -> Result<bool> {
    let rules = zone_file(&timezone)?;
    // It tells running programs, but cannot work without D-Bus; the link is what counts.
    if is_booted() {
        Command::new("timedatectl").args(["set-timezone", "--", &timezone]).run(cx).ok();
    }
    file::symlink_over(cx, &rules, Path::new(LOCALTIME))?;
    if Path::new("/etc/timezone").exists() {
        file::write(cx, Path::new("/etc/timezone"), format!("{timezone}\n"))?;
    }
    let clock = Path::new("/etc/sysconfig/clock");
    for name in ["ZONE", "TIMEZONE"] {
        if assignments::get(clock, name)?.is_some() {
            assignments::set(cx, clock, name, &format!("{name}=\"{timezone}\""))?;
        }
    }
    Ok(true)
}

/// Returns whether the hardware clock keeps `UTC` or `localtime`.
#[function("timezone.get_hwclock")]
fn get_hwclock(_: &Probe) -> Result<&'static str> {
    let settings = TextFile::read_or_empty(Path::new(ADJTIME))?;
    Ok(if settings.text().lines().nth(2) == Some("LOCAL") { "localtime" } else { "UTC" })
}

/// Has the hardware clock keep `UTC` or `localtime`.
#[function("timezone.set_hwclock")]
fn set_hwclock(cx: &Ctx, clock: String) -> Result<bool> {
    let (word, switch) = match clock.to_lowercase().as_str() {
        "utc" => ("UTC", "false"),
        "localtime" => ("LOCAL", "true"),
        _ => return Err(Error::invocation("Only 'UTC' and 'localtime' are allowed")),
    };
    if is_booted() {
        return Command::new("timedatectl")
            .args(["set-local-rtc", switch])
            .run(cx)?
            .check()
            .map(|_| true);
    }
    let settings = TextFile::read_or_empty(Path::new(ADJTIME))?;
    let mut lines = settings.text().lines();
    let (drift, calibrated) = (lines.next().unwrap_or("0.0 0 0.0"), lines.next().unwrap_or("0"));
    settings.save(cx, &format!("{drift}\n{calibrated}\n{word}\n")).map(|()| true)
}
