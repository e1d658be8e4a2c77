//! One run of the system's `ssh`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use api::{Context, Result};
use config::Config;
use parking_lot::Mutex;

use crate::askpass;
use crate::bootstrap::SUDO_PROMPT;
use crate::host::{Host, Key};

/// How long ssh may take to end once the work is done. A daemon that the job has started may hold
/// the connection open for ever.
const GRACE: Duration = Duration::from_secs(2);

/// How much of a host's output is kept, of each stream.
const MOST_OUTPUT: u64 = 64 << 20;

/// What a command on the host came to, or ssh itself if it did not get that far.
pub struct Finished {
    pub stdout: String,
    pub stderr: String,
    pub code: i32,
}

/// The remote command's standard input, which the thread that answers sudo shares.
#[derive(Clone)]
pub struct Input(Arc<Mutex<Option<ChildStdin>>>);

pub struct Connection {
    ssh: Child,
    pub input: Input,
    pub output: BufReader<ChildStdout>,
    errors: Arc<Mutex<Vec<u8>>>,
    errors_ended: mpsc::Receiver<()>,
}

/// Runs a command of the login shell to its end, with `input` as its standard input.
pub fn run(config: &Config, host: &Host, command: &str, input: &str) -> Result<Finished> {
    // A terminal would echo the input, and never pass on its end.
    let tty = host.tty && input.is_empty();
    let mut connection = Connection::start(ssh(config, host, tty).arg(command), None)?;
    // If ssh has ended already, its own words say why.
    let _ = connection.input.write_all(input.as_bytes());
    connection.input.close();
    let mut stdout = Vec::new();
    connection.output.by_ref().take(MOST_OUTPUT).read_to_end(&mut stdout)?;
    io::copy(&mut connection.output, &mut io::sink())?;
    connection.ssh.wait()?;
    Ok(Finished { stdout: String::from_utf8_lossy(&stdout).into(), ..connection.finish() })
}

impl Connection {
    /// Starts a POSIX shell on the host, whatever the login shell is.
    pub fn to_shell(config: &Config, host: &Host) -> Result<Self> {
        let password = host.password.clone().filter(|_| host.sudo);
        Self::start(ssh(config, host, false).arg("/bin/sh"), password)
    }

    fn start(command: &mut Command, sudo_password: Option<String>) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut ssh = command.spawn().context(|| "Cannot run ssh, which must be installed")?;
        let input = Input(Arc::new(Mutex::new(ssh.stdin.take())));
        let (output, stderr) =
            ssh.stdout.take().zip(ssh.stderr.take()).context(|| "ssh has no pipes")?;
        let (errors, (ended, errors_ended)) = (Arc::<Mutex<_>>::default(), mpsc::channel());
        let (kept, to_sudo) = (errors.clone(), input.clone());
        let connection = Self { ssh, input, output: BufReader::new(output), errors, errors_ended };
        std::thread::Builder::new().spawn(move || {
            collect_errors(stderr, &kept, to_sudo, sudo_password);
            drop(ended);
        })?;
        Ok(connection)
    }

    /// Ends the connection. Standard output is left to whoever has been reading it.
    pub fn finish(mut self) -> Finished {
        self.input.close();
        // ssh's end closes the pipe, a moment before it can be waited for.
        let is_overdue =
            self.errors_ended.recv_timeout(GRACE) == Err(mpsc::RecvTimeoutError::Timeout);
        if is_overdue {
            let _ = self.ssh.kill();
        }
        let status = self.ssh.wait().ok();
        let code = status.and_then(|it| it.code().or(it.signal().map(|signal| 128 + signal)));
        let stderr = String::from_utf8_lossy(&self.errors.lock()).replace("\r\n", "\n");
        Finished {
            stdout: String::new(),
            stderr: stderr.trim_end().into(),
            code: code.unwrap_or(1),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let _ = self.ssh.kill();
        let _ = self.ssh.wait();
    }
}

/// Keeps standard error, and answers sudo's prompt there. A second prompt means that the password
/// was wrong; closing the input then makes sudo give up.
fn collect_errors(
    stderr: impl Read,
    kept: &Mutex<Vec<u8>>,
    mut input: Input,
    mut password: Option<String>,
) {
    let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
    let mut why = "Sudo password is required but not provided\n";
    while stderr.by_ref().take(1 << 20).read_until(b'\n', &mut line).is_ok_and(|size| size > 0) {
        if line.trim_ascii_end().ends_with(SUDO_PROMPT.as_bytes()) {
            line.clear();
            match password.take() {
                Some(password) => drop(input.write_all(format!("{password}\n").as_bytes())),
                None => {
                    line.extend(why.bytes());
                    input.close();
                }
            }
            why = "Sudo did not take the password\n";
        }
        let mut kept = kept.lock();
        if (kept.len() as u64) < MOST_OUTPUT {
            kept.extend(&line);
        }
        line.clear();
    }
}

impl Input {
    fn close(&self) {
        self.0.lock().take();
    }
}

impl Write for Input {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The command line, up to the remote command.
fn ssh(config: &Config, host: &Host, tty: bool) -> Command {
    let mut ssh = Command::new("ssh");
    ssh.arg(if tty { "-tt" } else { "-T" });
    for option in options(config, host) {
        ssh.arg("-o").arg(option);
    }
    ssh.arg("-l").arg(&host.user);
    if let Key::File(key) = &host.key {
        ssh.arg("-i").arg(key);
    }
    for forward in &host.forwards {
        ssh.arg("-R").arg(forward);
    }
    ssh.arg("--").arg(&host.address);
    tracing::debug!("{}: running {ssh:?}", host.id);
    askpass::offer_to(&mut ssh, host);
    ssh
}

/// ssh takes the first value that it is given for an option.
fn options(config: &Config, host: &Host) -> Vec<String> {
    let (settings, mut options) = (&config.ssh, Vec::<String>::new());
    if settings.ignore_host_keys || settings.no_host_keys {
        options.push("StrictHostKeyChecking=no".into());
    }
    if settings.no_host_keys {
        options.push("UserKnownHostsFile=/dev/null".into());
    }
    options.extend(host.options.iter().cloned());
    let known_hosts = settings.known_hosts_file.iter();
    options.extend(known_hosts.map(|file| format!("UserKnownHostsFile={file:?}")));
    let with_password = if host.password.is_some() { "yes" } else { "no" };
    options.extend([
        format!("Port={}", host.port),
        format!("ConnectTimeout={}", host.timeout.as_secs().max(1)),
        format!("PasswordAuthentication={with_password}"),
        "NumberOfPasswordPrompts=1".into(),
        "KbdInteractiveAuthentication=no".into(),
        "GSSAPIAuthentication=no".into(),
    ]);
    if let Some((interval, count)) = host.keepalive {
        options.push(format!("ServerAliveInterval={interval}"));
        options.push(format!("ServerAliveCountMax={count}"));
    }
    options.extend(host.identities_only.then(|| "IdentitiesOnly=yes".into()));
    options
}
