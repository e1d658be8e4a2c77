//! Runs other programs. Directory, umask and account apply to the child, never to this process.

mod environment;
mod exchange;
mod launch;
mod output;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use api::{Ctx, Probe, Result};
pub use environment::{Environment, which};
pub use output::Output;

/// A program to run. Unless told otherwise it reads nothing, speaks the C locale, and takes its
/// account and umask from the context's scope.
#[derive(Clone, Default)]
#[must_use]
pub struct Command {
    program: OsString,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    clean_env: bool,
    keep_locale: bool,
    path_prefix: Option<String>,
    cwd: Option<PathBuf>,
    stdin: Option<Vec<u8>>,
    runas: Option<String>,
    group: Option<String>,
    login_shell: Option<PathBuf>,
    umask: Option<u32>,
    timeout: Option<Duration>,
    merge_stderr: bool,
}

impl Command {
    /// A bare name is looked up in the child's `PATH`, then in the system's directories.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { program: program.as_ref().into(), ..Self::default() }
    }

    /// A line for a shell to interpret. [`quote`] whatever in it is data.
    pub fn shell(shell: impl AsRef<OsStr>, line: impl AsRef<OsStr>) -> Self {
        Self::new(shell).arg("-c").arg(line)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().into());
        self
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    /// Adds `flag` if `wanted`.
    pub fn flag(self, flag: &str, wanted: bool) -> Self {
        self.args(wanted.then_some(flag))
    }

    /// Adds `flag` and `value` if there is a value.
    pub fn option(self, flag: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.arg(flag).arg(value.to_string()),
            None => self,
        }
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    pub fn envs(
        self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        variables.into_iter().fold(self, |command, (name, value)| command.env(name, value))
    }

    /// Whether the child inherits none of our environment.
    pub fn clean_env(self, clean_env: bool) -> Self {
        Self { clean_env, ..self }
    }

    /// Whether the child keeps our locale, in place of the C locale that makes output parsable.
    pub fn keep_locale(self, keep_locale: bool) -> Self {
        Self { keep_locale, ..self }
    }

    /// Directories to put at the front of the child's `PATH`.
    pub fn prepend_path(self, directories: impl Into<String>) -> Self {
        Self { path_prefix: Some(directories.into()), ..self }
    }

    pub fn cwd(self, directory: impl Into<PathBuf>) -> Self {
        Self { cwd: Some(directory.into()), ..self }
    }

    /// What the child reads. Secrets go here, since anyone can see its arguments.
    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { stdin: Some(input.into()), ..self }
    }

    /// The account to run as, with its groups and `HOME`. `None` leaves it to the scope.
    pub fn runas(self, user: Option<&str>) -> Self {
        Self { runas: user.filter(|user| !user.is_empty()).map(Into::into), ..self }
    }

    /// The primary group, in place of the account's own.
    pub fn group(self, group: Option<&str>) -> Self {
        Self { group: group.filter(|group| !group.is_empty()).map(Into::into), ..self }
    }

    /// With another account, starts from the environment that logging in with `shell` gives it.
    pub fn login_environment(self, shell: impl Into<PathBuf>) -> Self {
        Self { login_shell: Some(shell.into()), ..self }
    }

    /// `None` leaves it to the scope.
    pub fn umask(self, umask: Option<u32>) -> Self {
        Self { umask, ..self }
    }

    /// After this long the child is killed, with everything that it started.
    pub fn timeout(self, timeout: Option<Duration>) -> Self {
        Self { timeout, ..self }
    }

    /// Whether standard error goes into standard output, in the order written.
    pub fn merge_stderr(self, merge_stderr: bool) -> Self {
        Self { merge_stderr, ..self }
    }

    /// Runs a command that only looks. An error means that it did not start: see [`Output::check`].
    pub fn query(&self, cx: &Probe) -> Result<Output> {
        self.capture(Some(cx))
    }

    /// Like [`query`](Self::query), where there is no context yet: for collecting grains.
    pub fn query_without_context(&self) -> Result<Output> {
        self.capture(None)
    }

    /// Runs a command that changes the host. An error means that it did not start.
    pub fn run(&self, cx: &Ctx) -> Result<Output> {
        self.capture(Some(cx))
    }

    /// Starts a command that may outlive this process, and returns its process id.
    pub fn run_in_background(&self, cx: &Ctx) -> Result<u32> {
        self.detach(cx)
    }
}

/// Makes `word` a single word of a shell command, as Python's `shlex.quote` does.
pub fn quote(word: &str) -> Cow<'_, str> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_@%+=:,./-".contains(&byte);
    match !word.is_empty() && word.bytes().all(plain) {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r#"'"'"'"#)).into(),
    }
}

/// Splits a line into words by a shell's rules of quoting, expanding nothing.
///
/// The `shlex` crate drops what follows a `#` and reads `"\$"` as `$`. Python's does neither, and
/// commands in state trees were written against that.
pub fn split(line: &str) -> Result<Vec<String>> {
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let (mut characters, mut open_quote) = (line.chars(), None);
    while let Some(character) = characters.next() {
        match (open_quote, character) {
            (None, ' ' | '\t' | '\r' | '\n') => words.extend(word.take()),
            (None, '\'' | '"') => {
                word.get_or_insert_default();
                open_quote = Some(character);
            }
            (Some(quote), _) if quote == character => open_quote = None,
            (None | Some('"'), '\\') => {
                let Some(escaped) = characters.next() else { api::bail!("No escaped character") };
                let word = word.get_or_insert_default();
                if open_quote.is_some() && !matches!(escaped, '"' | '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    if open_quote.is_some() {
        api::bail!("No closing quotation");
    }
    words.extend(word);
    Ok(words)
}

/// Passes a name on only if no program could take it for an option. `what` reads like "user name".
pub fn operand<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    if name.is_empty() || name.starts_with('-') || name.contains(char::is_control) {
        return Err(api::Error::invocation(format!("{name:?} is not a valid {what}")));
    }
    Ok(name)
}
