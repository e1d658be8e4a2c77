//! `cron.*`: states for users' crontabs.

use api::{Args, Context, Module, Outcome, Plan, Probe, Result, State};
use host::crontab::{self, Crontab, Edit, Job};
use value::{Map, Value, map};

use crate::file::origin::{Origin, Verification};

pub const MODULE: Module = Module::new(
    "cron",
    &[Absent::STATE, EnvAbsent::STATE, EnvPresent::STATE, File::STATE, Present::STATE],
)
.available_if(|_| {
    host::process::which("crontab").map(drop).context(|| "It needs the program crontab.")
});

/// One thing in one user's crontab.
struct Item<'a> {
    /// `Cron` or `Cron env`, as comments call it.
    kind: &'static str,
    name: &'a str,
    user: &'a str,
}

impl<'a> Item<'a> {
    fn set(self, cx: &Probe, edit: impl FnOnce(&mut Crontab) -> Result<Edit>) -> Result<Plan<'a>> {
        let (mut table, user) = (Crontab::read(cx, self.user)?, self.user);
        Ok(match edit(&mut table)? {
            Edit::Unchanged => {
                Plan::satisfied(format!("{} {} already present", self.kind, self.name))
            }
            Edit::Added => self.save(table, "added", format!("added to {user}'s crontab")),
            Edit::Updated => self.save(table, "updated", "updated".into()),
        })
    }

    fn remove(self, cx: &Probe, edit: impl FnOnce(&mut Crontab) -> bool) -> Result<Plan<'a>> {
        let (mut table, user) = (Crontab::read(cx, self.user)?, self.user);
        let is = if cx.scope.test { "is" } else { "already" };
        Ok(match edit(&mut table) {
            true => self.save(table, "removed", format!("removed from {user}'s crontab")),
            false => Plan::satisfied(format!("{} {} {is} absent", self.kind, self.name)),
        })
    }

    fn save(self, table: Crontab, will_be: &str, was: String) -> Plan<'a> {
        let Self { kind, name, user } = self;
        Plan::change(Outcome::pending(format!("{kind} {name} is set to be {will_be}")), move |cx| {
            table
                .write(cx, user)
                .context(|| format!("{kind} {name} for user {user} failed to commit"))?;
            Ok(Outcome::success(format!("{kind} {name} {was}")).with_changes(map! { user => name }))
        })
    }
}

#[derive(Args)]
struct Task {
    /// The command.
    name: String,
    /// Whose crontab it is.
    #[default("root")]
    user: String,
    /// What the job is known by, so that its command can change. The default is the command.
    #[default(false)]
    identifier: Value,
    /// A time such as `@reboot`, in place of the five fields.
    special: Option<String>,
}

impl Task {
    fn item(&self) -> Item<'_> {
        Item { kind: "Cron", name: self.name.trim(), user: &self.user }
    }

    fn identifier(&self) -> Option<String> {
        match &self.identifier {
            Value::Bool(false) => Some(self.name.trim().into()),
            Value::Null => None,
            given => Some(given.to_string()).filter(|given| !given.is_empty()),
        }
    }
}

/// Makes sure that a user's crontab has a job. A field may be `random`, or `low:high` for a random
/// value in that range, which is picked once.
#[derive(Args)]
#[args(state = "cron.present")]
struct Present {
    #[flatten]
    task: Task,
    /// The minute.
    #[default("*")]
    minute: String,
    /// The hour.
    #[default("*")]
    hour: String,
    /// The day of the month.
    #[default("*")]
    daymonth: String,
    /// The month.
    #[default("*")]
    month: String,
    /// The day of the week.
    #[default("*")]
    dayweek: String,
    /// A comment to go above it.
    comment: Option<String>,
    /// Keeps it in the table without running it.
    commented: bool,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let fields = [&self.minute, &self.hour, &self.daymonth, &self.month, &self.dayweek];
        let job = Job {
            schedule: self
                .task
                .special
                .clone()
                .map_or(fields.map(String::clone).into(), |it| vec![it]),
            command: self.task.name.trim().into(),
            identifier: self.task.identifier(),
            comment: self.comment.clone(),
            disabled: self.commented,
        };
        self.task.item().set(cx, |table| table.set_job(job))
    }
}

/// Makes sure that a user's crontab does not have a job.
#[derive(Args)]
#[args(
    state = "cron.absent",
    open,
    inert("minute", "hour", "daymonth", "month", "dayweek", "comment", "commented")
)]
struct Absent {
    #[flatten]
    task: Task,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (command, identifier) = (self.task.name.trim(), self.task.identifier());
        let fits = |job: &Job| {
            self.task.special.as_ref().map_or(!job.is_special(), |it| *it == job.schedule[0])
        };
        let is_it = |job: &Job| fits(job) && job.is(command, identifier.as_deref());
        self.task.item().remove(cx, |table| table.remove_job(is_it))
    }
}

/// Makes sure that a user's crontab sets a variable.
#[derive(Args)]
#[args(state = "cron.env_present")]
struct EnvPresent {
    /// The variable.
    name: String,
    /// Its value.
    value: Option<String>,
    /// Whose crontab it is.
    #[default("root")]
    user: String,
}

impl State for EnvPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let item = Item { kind: "Cron env", name: &self.name, user: &self.user };
        item.set(cx, |table| table.set_variable(&self.name, self.value.as_deref()))
    }
}

/// Makes sure that a user's crontab does not set a variable.
#[derive(Args)]
#[args(state = "cron.env_absent")]
struct EnvAbsent {
    /// The variable.
    name: String,
    /// Whose crontab it is.
    #[default("root")]
    user: String,
}

impl State for EnvAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let item = Item { kind: "Cron env", name: self.name.trim(), user: &self.user };
        item.remove(cx, |table| table.remove_variable(self.name.trim()))
    }
}

/// Makes a file a user's whole crontab.
#[derive(Args)]
#[args(state = "cron.file", unsupported("backup"))]
struct File {
    /// The file's URL.
    name: Value,
    /// Whose crontab it is.
    #[default("root")]
    user: String,
    /// The engine that renders the file.
    template: Option<String>,
    /// Variables for the template that override `defaults`.
    #[default]
    context: Map,
    /// Variables for the template.
    #[default]
    defaults: Map,
    /// Off, a crontab that is there already is left alone.
    #[default(true)]
    replace: bool,
    #[flatten]
    checks: Verification,
    /// Further variables for the template.
    #[keywords]
    variables: Map,
}

impl State for File {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let user = &self.user;
        let old = crontab::read_text(cx, user)?;
        if !self.replace && !old.is_empty() {
            return Ok(Plan::satisfied(format!(
                "User {user} already has a crontab. No changes made"
            )));
        }
        let variables =
            || self.variables.iter().chain(&self.defaults).chain(&self.context).collect();
        let origin = Origin::choose(cx, &self.name, &self.checks, "")?;
        let content = origin.content(cx, self.template.as_deref(), variables)?;
        let mut new = String::from_utf8(content.bytes()?.into()).context(|| "The crontab")?;
        // cron ignores a last line that does not end.
        new.extend((!new.is_empty() && !new.ends_with('\n')).then_some('\n'));
        if new == old {
            return Ok(Plan::satisfied(format!("Crontab for user {user} is in the correct state")));
        }
        let diff = host::diff::unified(if old.is_empty() { "\n" } else { &old }, &new);
        let preview = format!("The following values are set to be changed:\ndiff: {diff}\n");
        Ok(Plan::change(Outcome::pending(preview), move |cx| {
            crontab::write_text(cx, user, new)
                .context(|| format!("Unable to update user {user} crontab"))?;
            let comment = format!("Crontab for user {user} was updated");
            Ok(Outcome::success(comment).with_changes(map! { "diff" => diff }))
        }))
    }
}
