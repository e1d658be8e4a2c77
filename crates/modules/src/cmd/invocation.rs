//! The arguments that the `cmd` functions share, and what they make of a command.

use std::path::{Path, PathBuf};
use std::time::Duration;

use api::{Args, Context, Ctx, Error, PillarRequest, Probe, Result, Template, bail};
use host::account::{self, User};
use host::arguments::{CommaList, Pairs};
use host::encoding::Encoding;
use host::process::{self, Command, Environment, Output};
use value::{Map, Value, map};

use super::policy;

#[derive(Args)]
#[args(inert("password", "encoded_cmd", "windows_codepage"), unsupported("log_callback"))]
pub struct Invocation {
    /// The directory to run in. The default is the user's home.
    pub cwd: Option<String>,
    /// Text for the command to read.
    pub stdin: Option<String>,
    /// The user to run as, with their login environment.
    pub runas: Option<String>,
    /// The primary group to run with.
    pub group: Option<String>,
    /// The shell to use. The default is `$SHELL`.
    pub shell: Option<String>,
    /// Whether a shell interprets the command: by default on the command line, not in templates.
    pub python_shell: Option<bool>,
    /// Environment variables to add.
    #[default]
    pub env: Pairs,
    /// Gives the command no variables but those in `env`.
    pub clean_env: bool,
    /// Renders the command and `cwd` with this engine first.
    pub template: Option<String>,
    /// Removes white space from the end of the output.
    #[default(true)]
    pub rstrip: bool,
    /// The umask, in octal.
    pub umask: Option<String>,
    /// The output's encoding, if it is not UTF-8.
    pub output_encoding: Option<String>,
    /// The level at which output is logged; `quiet` logs nothing of the command.
    #[default("debug")]
    pub output_loglevel: String,
    /// Returns empty output.
    pub hide_output: bool,
    /// Seconds after which the command and all that it started are killed.
    #[default]
    pub timeout: Value,
    /// Runs the command in the C locale.
    #[default(true)]
    pub reset_system_locale: bool,
    /// A failure is not logged and does not fail the job.
    pub ignore_retcode: bool,
    /// The environment for templates and `salt://`.
    pub saltenv: Option<String>,
    /// Asks for a terminal, which Sylvite does not give: the command runs without, with a warning.
    pub use_vt: bool,
    /// Does not wait for the command.
    pub bg: bool,
    /// Directories to put at the front of `PATH`.
    pub prepend_path: Option<String>,
    /// Exit codes that count as 0.
    #[default]
    pub success_retcodes: CommaList,
    /// Texts that make the command a success when its standard output has one.
    #[default]
    pub success_stdout: CommaList,
    /// The same for standard error.
    #[default]
    pub success_stderr: CommaList,
    /// Leaves `\n` in `stdin` as those two characters.
    pub stdin_raw_newlines: bool,
    /// The pillar environment for `template`.
    pub pillarenv: Option<String>,
    /// Pillar to add for `template`.
    #[default]
    pub pillar: Map,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Streams {
    Apart,
    Merged,
}

#[derive(Default)]
pub struct Finished {
    pub pid: u32,
    /// `None` while it runs in the background.
    pub retcode: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn failed(&self) -> bool {
        self.retcode.is_some_and(|code| code != 0)
    }
}

impl From<Finished> for Map {
    fn from(Finished { pid, retcode, stdout, stderr }: Finished) -> Self {
        map! { "pid" => pid, "retcode" => retcode, "stdout" => stdout, "stderr" => stderr }
    }
}

impl Invocation {
    /// Runs `cmd`: a line, or a list of words.
    pub fn execute(&self, cx: &Ctx, cmd: &Value, streams: Streams) -> Result<Finished> {
        let line = match cmd.as_list() {
            Some(words) => words.iter().map(Value::to_string).collect::<Vec<_>>().join(" "),
            None => self.render(cx, &cmd.to_string())?,
        };
        policy::check_permitted(cx, &line)?;
        let shell = self.shell(cx)?;
        let (words, shown) = match (cmd.as_list(), self.wants_shell(cx)) {
            (Some([only]), true) => (shell_words(&shell, only.to_string()), cmd.clone()),
            (Some(words), _) => (words.iter().map(Value::to_string).collect(), cmd.clone()),
            (None, true) => (shell_words(&shell, line.clone()), line.as_str().into()),
            (None, false) => process::split(&line).map(|words| (words.clone(), words.into()))?,
        };
        let Some((program, args)) = words.split_first() else { bail!("The command is empty") };
        let command =
            self.configure(cx, Command::new(program).args(args).login_environment(shell))?;
        if self.bg {
            return Ok(Finished { pid: command.run_in_background(cx)?, ..Finished::default() });
        }
        let output = command.merge_stderr(streams == Streams::Merged).run(cx)?;
        let finished = self.interpret(&output, &shown)?;
        Ok(self.report(cx, &line, finished))
    }

    fn wants_shell(&self, cx: &Probe) -> bool {
        self.python_shell.unwrap_or(cx.is_called_directly() || !cx.config().system.cmd_safe)
    }

    fn shell(&self, cx: &Probe) -> Result<String> {
        let named = self.shell.clone().or_else(|| Environment::of(cx).get("SHELL"));
        let shell = named.filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh".into());
        let found =
            process::which(&shell).context(|| format!("The shell {shell} is not available"));
        Ok(found?.to_string_lossy().into_owned())
    }

    fn configure(&self, cx: &Ctx, command: Command) -> Result<Command> {
        if self.use_vt {
            tracing::warn!(
                "Sylvite does not support 'use_vt': the command runs without a terminal"
            );
        }
        let timeout = self.timeout.to::<Option<Duration>>().context(|| "Argument 'timeout'")?;
        let mut command = command
            .cwd(self.directory(cx)?)
            .runas(self.runas.as_deref())
            .group(self.group.as_deref())
            .envs(self.env.variables())
            .clean_env(self.clean_env)
            .keep_locale(!self.reset_system_locale)
            .umask(self.umask.as_deref().map(parse_umask).transpose()?)
            .timeout(timeout.filter(|timeout| !timeout.is_zero()));
        if let Some(directories) = self.prepend_path.as_ref().filter(|it| !it.is_empty()) {
            command = command.prepend_path(directories);
        }
        Ok(match &self.stdin {
            Some(text) if self.stdin_raw_newlines => command.stdin(text.as_str()),
            Some(text) => command.stdin(text.replace("\\n", "\n")),
            None => command,
        })
    }

    pub fn user<'a>(&'a self, cx: &'a Probe) -> Option<&'a str> {
        self.runas.as_deref().filter(|user| !user.is_empty()).or(cx.scope.runas.as_deref())
    }

    fn directory(&self, cx: &Ctx) -> Result<PathBuf> {
        let Some(cwd) = self.cwd.as_deref().filter(|cwd| !cwd.is_empty()) else {
            let home = match self.user(cx) {
                Some(user) => User::by_name(user).map(|user| user.home),
                None => Some(account::expand_home("~")),
            };
            return Ok(home.filter(|home| home.read_dir().is_ok()).unwrap_or("/".into()));
        };
        let cwd = self.render(cx, cwd)?;
        if !(cwd.starts_with('/') && Path::new(&cwd).is_dir()) {
            bail!("Specified cwd '{cwd}' either not absolute or does not exist");
        }
        Ok(cwd.into())
    }

    fn render(&self, cx: &Ctx, text: &str) -> Result<String> {
        let Some(engine) = self.template.as_deref().filter(|engine| !engine.is_empty()) else {
            return Ok(text.into());
        };
        let saltenv = self.saltenv.as_deref().unwrap_or(cx.saltenv());
        let template =
            Template { source: text.as_bytes(), name: "command", saltenv, ..Template::default() };
        let rendered = self.template_context(cx).render_text(engine, &template);
        rendered.context(|| "Failed to execute cmd with error")
    }

    /// `cx`, with the pillar that the call asks for.
    pub fn template_context(&self, cx: &Ctx) -> Ctx {
        if self.pillarenv.is_none() && self.pillar.is_empty() {
            return cx.clone();
        }
        let (pillarenv, overrides) = (self.pillarenv.clone(), self.pillar.clone());
        cx.with_pillar_request(PillarRequest { saltenv: None, pillarenv, overrides })
    }

    fn interpret(&self, output: &Output, shown: &Value) -> Result<Finished> {
        let pid = output.pid;
        if output.timed_out {
            let stdout = format!("{shown} : Timed out after {} seconds", self.timeout);
            return Ok(Finished { pid, retcode: Some(1), stdout, stderr: String::new() });
        }
        let (stdout, stderr) = (self.decode(&output.stdout)?, self.decode(&output.stderr)?);
        let tolerated: Result<Vec<i32>, _> =
            self.success_retcodes.iter().map(|code| code.parse()).collect();
        let tolerated = tolerated
            .map_err(|_| Error::invocation("success_retcodes must be a list of integers"))?;
        let has_any = |text: &str, signs: &[String]| signs.iter().any(|sign| text.contains(sign));
        let succeeded = tolerated.contains(&output.code)
            || has_any(&stdout, &self.success_stdout)
            || has_any(&stderr, &self.success_stderr);
        Ok(Finished { pid, retcode: Some(if succeeded { 0 } else { output.code }), stdout, stderr })
    }

    fn decode(&self, bytes: &[u8]) -> Result<String> {
        let name = self.output_encoding.as_deref().unwrap_or("utf-8");
        let encoding = Encoding::named(name).context(|| format!("Unknown encoding '{name}'"))?;
        let mut text =
            encoding.decode(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into());
        if self.rstrip {
            text.truncate(text.trim_end().len());
        }
        Ok(text)
    }

    /// Tells the log and the job how it went, and hides what the caller is not to see.
    fn report(&self, cx: &Probe, line: &str, finished: Finished) -> Finished {
        let failure = finished.retcode.filter(|code| *code != 0 && !self.ignore_retcode);
        if cx.is_called_directly() {
            cx.job().set_retcode(failure.unwrap_or(0));
        }
        if let Some(code) = &cx.scope.command_code {
            code.store(failure.unwrap_or(0), std::sync::atomic::Ordering::Relaxed);
        }
        if self.output_loglevel != "quiet" {
            if let Some(code) = failure {
                // The arguments may hold a secret.
                let program = line.split_whitespace().next().unwrap_or_default();
                tracing::error!("Command '{program}' failed with return code: {code}");
            }
            let level = if failure.is_some() { "error" } else { &self.output_loglevel };
            log_output(level, "stdout", &finished.stdout);
            log_output(level, "stderr", &finished.stderr);
        }
        match self.hide_output {
            true => Finished { stdout: String::new(), stderr: String::new(), ..finished },
            false => finished,
        }
    }
}

fn shell_words(shell: &str, line: String) -> Vec<String> {
    vec![shell.into(), "-c".into(), line]
}

fn parse_umask(text: &str) -> Result<u32> {
    match u32::from_str_radix(text, 8) {
        Ok(0) => bail!("Zero umask is not allowed."),
        Ok(umask @ ..=0o777) => Ok(umask),
        _ => bail!("Invalid umask: '{text}'"),
    }
}

fn log_output(level: &str, stream: &str, text: &str) {
    match level {
        _ if text.is_empty() => {}
        "critical" | "error" => tracing::error!("{stream}: {text}"),
        "warning" => tracing::warn!("{stream}: {text}"),
        "debug" | "profile" => tracing::debug!("{stream}: {text}"),
        "trace" | "garbage" | "all" => tracing::trace!("{stream}: {text}"),
        _ => tracing::info!("{stream}: {text}"),
    }
}
