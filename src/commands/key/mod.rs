//! `salt-key`: a front to the `key` wheel functions, here or through a login to the master.

mod flags;
mod tokens;

use std::io::Write;
use std::process::ExitCode;

use api::{Args, Ctx, Fleet, Job, Kind, Result};
use client::Client;
use config::Role;
use value::{Map, Value, map};

use self::flags::Flags;
use self::tokens::Outcome;
use crate::cli::{Command, Invocation, Printer, become_user, flags_of, named_user, say};
use crate::wiring;

pub const COMMAND: Command = Command {
    name: "key",
    salt_name: Some("salt-key"),
    about: Some("List, accept, reject and delete minions' keys"),
    flags: flags_of::<Flags>,
    run,
};

struct Session<'a> {
    flags: &'a Flags,
    cx: Ctx,
    /// After a login, the master does the work.
    remote: Option<Client>,
    printer: Printer,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let mut settings = map! {
        "rotate_aes_key" => flags.scope.rotate_aes_key.as_ref(),
        "preserve_minion_cache" => flags.scope.preserve_minions.as_ref(),
    };
    settings.retain(|_, value| !value.is_null());
    settings.extend(flags.output.settings());
    let config = flags.common.load(&invocation, Role::Master, settings)?;
    flags.user.iter().try_for_each(|name| become_user(&named_user(name)?))?;
    let session = Session {
        remote: flags.login.eauth.is_some().then(|| flags.login.client(&config)).transpose()?,
        printer: Printer::new(&config, &flags.output)?,
        cx: wiring::master_context(config, Job::default())?,
        flags: &flags,
    };
    if let Some(outcome) = flags.tokens.run(session.cx.config())? {
        return session.show_tokens(outcome).map(|()| ExitCode::SUCCESS);
    }
    match (flags.making.call(), flags.action.chosen()) {
        (Some((verb, args)), _) => {
            session.show(map! { "return" => session.call(verb, args)? }, "nested")?;
        }
        (None, (verb @ ("accept" | "reject" | "delete"), globs)) => {
            return session.change(verb, globs);
        }
        (None, (verb, globs)) => {
            let mut keys: Map = session.call(verb, Args::new().arg(globs))?.to()?;
            keys.retain(|state, _| verb == "finger" || *state != "local");
            session.show(keys, "key")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

impl Session<'_> {
    fn call(&self, verb: &str, args: Args) -> Result<Value> {
        let name = format!("key.{verb}");
        match &self.remote {
            Some(master) => master.wheel(&name, args),
            None => self.cx.call_kind(Kind::Wheel, &name, args),
        }
    }

    fn show(&self, data: Map, outputter: &str) -> Result<()> {
        if self.flags.quiet { Ok(()) } else { self.printer.print(&data.into(), Some(outputter), 0) }
    }

    fn tell(&self, text: &str) {
        if !self.flags.quiet {
            say(text);
        }
    }

    fn show_tokens(&self, outcome: Outcome) -> Result<()> {
        match outcome {
            // Alone on its line, for `$(...)`, and even when quiet: it cannot be shown again.
            Outcome::Created { token, .. } if self.flags.output.output.is_none() => {
                self.printer.line(&token)?;
            }
            Outcome::Created { details, .. } => self.printer.print(&details.into(), None, 0)?,
            Outcome::Listed(tokens) => self.show(tokens, "yaml")?,
            Outcome::Revoked(id) => self.tell(&format!("Join token {id} revoked.")),
        }
        Ok(())
    }

    /// Changes exactly the keys that were shown, whatever has arrived since.
    fn change(&self, verb: &str, globs: &str) -> Result<ExitCode> {
        let further = self.flags.scope.further(verb);
        let mut keys: Map = self.call("glob_match", Args::new().arg(globs))?.to()?;
        let reached = |it: &Value| *it == "minions_pre" || further.iter().any(|(_, own)| it == own);
        keys.retain(|folder, _| verb == "delete" || reached(folder));
        if keys.is_empty() {
            let states = any_of(further.iter().map(|(word, _)| *word).collect());
            self.tell(&format!("The key glob '{globs}' does not match any {states} keys."));
            return Ok(ExitCode::SUCCESS);
        }
        let done = format!("{}ed", verb.trim_end_matches('e'));
        self.tell(&format!("The following keys are going to be {done}:"));
        self.show(keys.clone(), "key")?;
        if !self.flags.yes && !confirmed(verb != "delete")? {
            return Ok(ExitCode::SUCCESS);
        }
        let include =
            |args: Args, (word, _): &(&str, _)| args.with(&format!("include_{word}"), true);
        let args = further.iter().fold(Args::new().arg(&keys), include);
        let after: Map = self.call(&format!("{verb}_dict"), args)?.to()?;
        Ok(self.report(&keys, &after, &done))
    }

    /// A key that is still where it was has not been changed, and the function has said why.
    fn report(&self, before: &Map, after: &Map, done: &str) -> ExitCode {
        let ids = |keys: &Map, folder: &Value| -> Vec<String> {
            keys.get(folder).and_then(|listed| listed.to().ok()).unwrap_or_default()
        };
        let mut code = ExitCode::SUCCESS;
        for folder in before.keys() {
            let left: std::collections::HashSet<_> = ids(after, folder).into_iter().collect();
            for id in ids(before, folder) {
                // A minion that is running may have asked again already.
                match left.contains(&id) && done != "deleted" {
                    true => code = ExitCode::FAILURE,
                    false => self.tell(&format!("Key for minion {id} {done}.")),
                }
            }
        }
        code
    }
}

fn any_of(further: Vec<&str>) -> String {
    match further[..] {
        [] => "unaccepted".into(),
        [only] => format!("unaccepted or {only}"),
        [first, .., last] => format!("unaccepted, {first} or {last}"),
    }
}

/// The end of the input is no answer, so it changes nothing and is an error.
fn confirmed(by_default: bool) -> Result<bool> {
    print!("Proceed? [{}] ", if by_default { "n/Y" } else { "N/y" });
    std::io::stdout().flush()?;
    let Some(answer) = std::io::stdin().lines().next().transpose()? else {
        api::bail!("\nThere was no answer, so nothing was changed. Give -y to go on without one.");
    };
    Ok(answer.trim().chars().next().map_or(by_default, |first| matches!(first, 'y' | 'Y')))
}
