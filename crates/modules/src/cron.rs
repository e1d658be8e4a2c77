//! `cron.*`: users' crontabs.

use std::path::PathBuf;

use api::{Args, Context, Ctx, Module, Probe, Result, function};
use host::crontab::{self, Crontab, Edit, Job};
use host::process;
use value::{Map, Value, map};

pub const MODULE: Module = Module::new(
    "cron",
    &[
        GET_ENTRY,
        LIST_TAB,
        LIST_TAB.alias("cron.ls"),
        RAW_CRON,
        RM_ENV,
        RM_JOB,
        RM_JOB.alias("cron.rm"),
        RM_SPECIAL,
        SET_ENV,
        SET_JOB,
        SET_SPECIAL,
        WRITE_CRON_FILE,
    ],
)
.available_if(|_| process::which("crontab").map(drop).context(|| "It needs the program crontab."));

/// Returns a user's crontab as text.
#[function("cron.raw_cron")]
fn raw_cron(cx: &Probe, user: String) -> Result<String> {
    crontab::read_text(cx, &user)
}

/// Returns a user's crontab in parts: `pre`, which is not managed, `crons`, `special` and `env`.
#[function("cron.list_tab")]
fn list_tab(cx: &Probe, user: String) -> Result<Map> {
    let table = Crontab::read(cx, &user)?;
    let jobs =
        |special| table.jobs.iter().filter(move |it| it.is_special() == special).map(Job::describe);
    let variables = table.variables.iter().map(|(name, it)| map! { "name" => name, "value" => it });
    Ok(map! {
        "pre" => table.unmanaged.as_slice(),
        "crons" => Value::from_iter(jobs(false)),
        "special" => Value::from_iter(jobs(true)),
        "env" => Value::from_iter(variables),
    })
}

/// Returns the job with this identifier or command, or `False`.
#[function("cron.get_entry")]
fn get_entry(
    cx: &Probe,
    user: String,
    identifier: Option<String>,
    cmd: Option<String>,
) -> Result<Value> {
    let is_it = |job: &Job| match identifier {
        Some(_) => job.identifier == identifier,
        None => Some(&job.command) == cmd.as_ref(),
    };
    Ok(Crontab::read(cx, &user)?
        .jobs
        .into_iter()
        .find(is_it)
        .map_or(false.into(), |it| it.describe().into()))
}

/// Replaces a user's crontab with a file.
#[function("cron.write_cron_file")]
fn write_cron_file(cx: &Ctx, user: String, path: PathBuf) -> Result<bool> {
    crontab::write_text(cx, &user, host::file::read(&path)?).map(|()| true)
}

#[derive(Args)]
struct Times {
    /// The minute, or `random`.
    minute: Option<String>,
    /// The hour, or `random`.
    hour: Option<String>,
    /// The day of the month, or `random`.
    daymonth: Option<String>,
    /// The month, or `random`.
    month: Option<String>,
    /// The day of the week, or `random`.
    dayweek: Option<String>,
}

impl Times {
    fn fields(self) -> [Option<String>; 5] {
        [self.minute, self.hour, self.daymonth, self.month, self.dayweek]
    }
}

#[derive(Args)]
struct Task {
    /// The command.
    cmd: String,
    /// Keeps it in the table without running it.
    commented: bool,
    /// A comment to go above it.
    comment: Option<String>,
    /// What it is known by, so that its command can change.
    identifier: Option<String>,
}

fn set(
    cx: &Ctx,
    user: &str,
    edit: impl FnOnce(&mut Crontab) -> Result<Edit>,
) -> Result<&'static str> {
    let mut table = Crontab::read(cx, user)?;
    match edit(&mut table)? {
        Edit::Unchanged => Ok("present"),
        Edit::Added => table.write(cx, user).map(|()| "new"),
        Edit::Updated => table.write(cx, user).map(|()| "updated"),
    }
}

fn schedule(cx: &Ctx, user: &str, schedule: Vec<String>, task: Task) -> Result<&'static str> {
    let Task { cmd: command, commented: disabled, comment, identifier } = task;
    set(cx, user, |table| table.set_job(Job { schedule, command, identifier, comment, disabled }))
}

/// Adds a job or changes it, and returns `new`, `updated` or `present`.
#[function("cron.set_job")]
fn set_job(
    cx: &Ctx,
    user: String,
    #[flatten] times: Times,
    #[flatten] task: Task,
) -> Result<&'static str> {
    schedule(cx, &user, times.fields().map(|field| field.unwrap_or("*".into())).into(), task)
}

/// Like `cron.set_job`, for a time such as `@reboot`.
#[function("cron.set_special")]
fn set_special(
    cx: &Ctx,
    user: String,
    special: String,
    #[flatten] task: Task,
) -> Result<&'static str> {
    schedule(cx, &user, vec![special], task)
}

/// Sets a variable in a crontab, and returns `new`, `updated` or `present`.
#[function("cron.set_env")]
fn set_env(cx: &Ctx, user: String, name: String, value: Option<String>) -> Result<&'static str> {
    set(cx, &user, |table| table.set_variable(&name, value.as_deref()))
}

fn remove(cx: &Ctx, user: &str, edit: impl FnOnce(&mut Crontab) -> bool) -> Result<&'static str> {
    let mut table = Crontab::read(cx, user)?;
    if edit(&mut table) { table.write(cx, user).map(|()| "removed") } else { Ok("absent") }
}

/// Removes a job, if it has the times that are given, and returns `removed` or `absent`.
#[function("cron.rm_job")]
fn rm_job(
    cx: &Ctx,
    user: String,
    cmd: String,
    #[flatten] times: Times,
    identifier: Option<String>,
) -> Result<&'static str> {
    let times = times.fields();
    let fits = |(asked, field): (&Option<String>, &String)| {
        asked.as_ref().is_none_or(|asked| asked == field || (asked == "random" && field != "*"))
    };
    let is_it = |job: &Job| {
        !job.is_special()
            && job.is(&cmd, identifier.as_deref())
            && times.iter().zip(&job.schedule).all(fits)
    };
    remove(cx, &user, |table| table.remove_job(is_it))
}

/// Like `cron.rm_job`, for a job with a time such as `@reboot`.
#[function("cron.rm_special")]
fn rm_special(
    cx: &Ctx,
    user: String,
    cmd: String,
    special: Option<String>,
    identifier: Option<String>,
) -> Result<&'static str> {
    let fits =
        |job: &Job| job.is_special() && special.as_ref().is_none_or(|it| *it == job.schedule[0]);
    remove(cx, &user, |table| {
        table.remove_job(|job| fits(job) && job.is(&cmd, identifier.as_deref()))
    })
}

/// Removes a variable from a crontab, and returns `removed` or `absent`.
#[function("cron.rm_env")]
fn rm_env(cx: &Ctx, user: String, name: String) -> Result<&'static str> {
    remove(cx, &user, |table| table.remove_variable(&name))
}
