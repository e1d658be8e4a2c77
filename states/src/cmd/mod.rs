//! `cmd.*`: states that run a command or a script.

mod stateful;

use std::path::Path;

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use stateful::Stateful;
use value::{Map, Value, map};

use crate::forward::forwarded;

pub const MODULE: Module = Module::new(
    "cmd",
    &[Run::STATE, Script::STATE, Wait::STATE, Wait::STATE.alias("cmd.watch"), WaitScript::STATE],
);

forwarded! {
    #[args(inert("password", "encoded_cmd", "windows_codepage"))]
    struct Settings {
        /// The directory to run in. The default is the user's home.
        cwd,
        /// The user to run as, with their login environment.
        runas,
        /// The primary group to run with.
        group,
        /// The shell to use. The default is `$SHELL`.
        shell,
        /// Environment variables to add.
        env,
        /// Gives the command no variables but those in `env`.
        clean_env,
        /// Directories to put at the front of `PATH`.
        prepend_path,
        /// Text for the command to read.
        stdin,
        /// Leaves `\n` in `stdin` as those two characters.
        stdin_raw_newlines,
        /// The engine that renders the command or script first.
        template,
        /// Seconds after which the command and all that it started are killed.
        timeout,
        /// Does not wait for the command.
        bg,
        /// The level at which output is logged; `quiet` logs nothing of the command.
        output_loglevel,
        /// The output's encoding, if it is not UTF-8.
        output_encoding,
        /// Keeps the output out of the result.
        hide_output,
        /// Off, white space at the end of the output is kept.
        rstrip,
        /// Off, the command keeps the minion's locale.
        reset_system_locale,
        /// A failure is not logged. The state still fails.
        ignore_retcode,
        /// Asks for a terminal, which Sylvite does not give: the command runs without.
        use_vt,
        /// Exit codes that count as 0.
        success_retcodes,
        /// Texts that make the command a success when its standard output has one.
        success_stdout,
        /// The same for standard error.
        success_stderr,
    }
}

impl Settings {
    fn check_directory(&self) -> Result<()> {
        match self.cwd.as_str() {
            Some(cwd) if !cwd.is_empty() && !Path::new(cwd).is_dir() => {
                bail!("Desired working directory \"{cwd}\" is not available")
            }
            _ => Ok(()),
        }
    }
}

/// Runs a shell command. It runs every time, unless `creates`, `unless`, `onlyif` or `onchanges`
/// says otherwise.
#[derive(Args)]
#[args(state = "cmd.run", open, inert("python_shell"))]
struct Run {
    /// The command.
    name: String,
    /// A directory to `chroot` into.
    root: Option<String>,
    /// The command says whether it changed anything. A list can give a `test_name` for dry runs.
    #[default(false)]
    stateful: Stateful,
    /// Running out of time counts as success.
    ignore_timeout: bool,
    /// Puts standard error into standard output.
    redirect_stderr: bool,
    #[flatten]
    settings: Settings,
}

impl State for Run {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let preview =
            Outcome::pending(format!("Command \"{}\" would have been executed", self.name))
                .with_changes(map! { "cmd" => &self.name });
        Ok(self.stateful.plan(cx, &self.name, preview, |cx, line| self.execute(cx, line)))
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.plan(cx).map(Some)
    }
}

impl Run {
    fn execute(&self, cx: &Ctx, line: &str) -> Result<Outcome> {
        self.settings.check_directory()?;
        let args = self.settings.forward(Args::new().with("cmd", line).with("python_shell", true));
        let mut finished: Map = match self.root.as_deref().filter(|root| !root.is_empty()) {
            Some(root) => cx.call("cmd.run_chroot", args.with("root", root))?,
            None => cx.call("cmd.run_all", args.with("redirect_stderr", self.redirect_stderr))?,
        }
        .to()?;
        if self.ignore_timeout && timed_out(&finished) {
            finished.insert("retcode", 0);
        }
        Ok(outcome(finished, format!("Command \"{line}\" run")))
    }
}

fn timed_out(finished: &Map) -> bool {
    finished.get("retcode") == Some(&1.into())
        && finished.get_str("stdout").is_some_and(|text| text.contains("Timed out after"))
}

fn outcome(finished: Map, comment: String) -> Outcome {
    let succeeded = !finished.get("retcode").is_some_and(Value::is_truthy);
    Outcome::new(Some(succeeded), comment).with_changes(finished)
}

/// Fetches a script and runs it.
#[derive(Args)]
#[args(state = "cmd.script", inert("python_shell"))]
struct Script {
    /// The script's URL, unless `source` gives it. Words after the first are its arguments.
    name: String,
    /// The script's URL.
    source: Option<String>,
    /// The script's arguments, as a list or as one line.
    #[default]
    args: Value,
    /// The script says whether it changed anything. A list can give a `test_name` for dry runs.
    #[default(false)]
    stateful: Stateful,
    /// Variables for `template`.
    #[default]
    defaults: Map,
    /// Variables for `template` that override `defaults`.
    #[default]
    context: Map,
    #[flatten]
    settings: Settings,
    /// Further variables for `template`.
    #[keywords]
    variables: Map,
}

impl State for Script {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let preview = Outcome::pending(format!("Command '{}' would have been executed", self.name));
        Ok(self.stateful.plan(cx, &self.name, preview, |cx, name| self.execute(cx, name)))
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.plan(cx).map(Some)
    }
}

impl Script {
    fn execute(&self, cx: &Ctx, name: &str) -> Result<Outcome> {
        self.settings.check_directory()?;
        let (first_word, other_words) = name.split_once(' ').unwrap_or((name, ""));
        let source = self.source.as_deref().unwrap_or(first_word);
        let script_args =
            if self.args.is_truthy() { self.args.clone() } else { other_words.into() };
        let context: Map = self.defaults.iter().chain(&self.context).collect();
        let args = Args::from(self.variables.clone()).arg(source).with("args", script_args);
        let args = args.with("context", context).with("saltenv", cx.saltenv());
        let finished: Map = cx.call("cmd.script", self.settings.forward(args))?.to()?;
        let comment = match finished.contains_key("cache_error") {
            true => format!("Unable to cache script {source} from saltenv '{}'", cx.saltenv()),
            false => format!("Command '{name}' run"),
        };
        Ok(outcome(finished, comment))
    }
}

/// Like `cmd.run`, but only when a state that it watches has changed.
#[derive(Args)]
#[args(state = "cmd.wait", open)]
struct Wait {
    #[flatten]
    run: Run,
}

impl State for Wait {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        Ok(Plan::satisfied(""))
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.run.on_watch(cx)
    }
}

/// Like `cmd.script`, but only when a state that it watches has changed.
#[derive(Args)]
#[args(state = "cmd.wait_script")]
struct WaitScript {
    #[flatten]
    script: Script,
}

impl State for WaitScript {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        Ok(Plan::satisfied(""))
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.script.on_watch(cx)
    }
}
