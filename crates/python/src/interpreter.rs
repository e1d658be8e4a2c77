//! One Python process, and the conversation with it.
//!
//! The two sides take turns. Either may answer a question with one of its own, so the calls form
//! one stack across both. Python's log records alone come out of turn.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use config::{Config, Role};
use parking_lot::Mutex;
use sys::process::Signal;
use tracing::Level;
use value::{Map, Value, map};

use crate::failure::Failure;
use crate::{encoding, runtime};

/// An overdue call is interrupted this often, this far apart, before its process is killed.
const INTERRUPTIONS: u32 = 6;
const INTERRUPTION_PAUSE: Duration = Duration::from_millis(500);
/// How long Python may take over its exit handlers.
const FAREWELL: Duration = Duration::from_secs(3);

pub struct Interpreter {
    child: Mutex<Child>,
    socket: Mutex<BufReader<UnixStream>>,
    /// Why it can answer no more.
    ended: Mutex<Option<String>>,
    /// The last of each large thing that it was sent, by name.
    known: Mutex<Map>,
}

/// The time that one call has left. It runs only while Python has the turn.
pub struct Patience {
    /// The setting that limits it, and its value.
    limit: (&'static str, Duration),
    left: Duration,
    interruptions: u32,
}

impl Patience {
    pub fn for_call(config: &Config) -> Self {
        Self::new("python_timeout", config.python.python_timeout)
    }

    pub fn for_loading(config: &Config) -> Self {
        Self::new("python_load_timeout", config.python.python_load_timeout)
    }

    fn new(setting: &'static str, limit: Duration) -> Self {
        let left = if limit.is_zero() { Duration::MAX } else { limit };
        Self { limit: (setting, limit), left, interruptions: 0 }
    }

    pub fn is_overdue(&self) -> bool {
        self.interruptions > 0
    }

    pub fn complaint(&self) -> String {
        let (setting, limit) = self.limit;
        format!("Python took longer than the {setting} of {} seconds", limit.as_secs_f64())
    }
}

impl Interpreter {
    /// `settings` are for `boot.py`.
    pub fn start(config: &Config, mut settings: Map) -> Result<Self, Failure> {
        let interpreter = Self::spawn(config).map_err(|error| {
            let name = &config.python.python_executable;
            Failure::of_process(format!("Cannot start the python_executable '{name}': {error}"))
        })?;
        settings.extend(map! { "sources" => runtime::sources(), "log_level" => log_level() });
        let (boot, settings) = (runtime::BOOT, encoding::encode(settings));
        interpreter.write(&format!("{}\n{boot}{settings}", boot.len()))?;
        interpreter.receive(&mut Patience::for_loading(config))?;
        Ok(interpreter)
    }

    fn spawn(config: &Config) -> std::io::Result<Self> {
        let program = host::process::which(&config.python.python_executable)
            .ok_or_else(|| std::io::Error::other("there is no such program"))?;
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_write_timeout(Some(config.python.python_load_timeout).filter(|it| !it.is_zero()))?;
        // Runners print for their users. A minion's standard output is for results alone.
        let output: Stdio = match config.role {
            Role::Master => Stdio::inherit(),
            Role::Minion => std::io::stderr().into(),
        };
        tracing::debug!("Starting {}", program.display());
        let child = Command::new(program)
            .args(["-c", runtime::PRELUDE])
            .env_remove("NOTIFY_SOCKET")
            .stdin(OwnedFd::from(theirs))
            .stdout(output)
            .spawn()?;
        let (child, socket) = (child.into(), BufReader::new(ours).into());
        Ok(Self { child, socket, ended: Mutex::default(), known: Mutex::default() })
    }

    pub fn has_ended(&self) -> bool {
        self.ended.lock().is_some()
    }

    /// `value`, unless it is what this process was last given under that name.
    pub fn unless_known(&self, name: &str, value: Map) -> Option<Map> {
        let before = self.known.lock().insert(name, &value);
        (before.as_ref().and_then(Value::as_map) != Some(&value)).then_some(value)
    }

    pub fn send(&self, message: Map) -> Result<(), Failure> {
        self.write(&encoding::encode(message))
    }

    fn write(&self, text: &str) -> Result<(), Failure> {
        let written = self.socket.lock().get_mut().write_all(text.as_bytes());
        written.map_err(|_| self.lost())
    }

    /// The next answer or question.
    pub fn receive(&self, patience: &mut Patience) -> Result<Map, Failure> {
        loop {
            let message = encoding::decode(&self.read_line(patience)?)
                .map_err(|error| self.kill(format!("Python's answer cannot be read: {error}")))?;
            match message.get_str("log") {
                Some(text) => log(message.get("level").and_then(Value::as_int), text),
                None => return Ok(message),
            }
        }
    }

    fn read_line(&self, patience: &mut Patience) -> Result<Vec<u8>, Failure> {
        let mut line = Vec::new();
        loop {
            if patience.left.is_zero() {
                self.interrupt(patience)?;
            }
            let (mut socket, start) = (self.socket.lock(), Instant::now());
            let read = socket.get_ref().set_read_timeout(Some(patience.left));
            let read = read.and_then(|()| socket.read_until(b'\n', &mut line));
            drop(socket);
            patience.left = patience.left.saturating_sub(start.elapsed());
            match read {
                Ok(_) if line.ends_with(b"\n") => return Ok(line),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => return Err(self.lost()),
            }
        }
    }

    /// The signal raises an exception in the module, which shows where it was and spares its callers.
    fn interrupt(&self, patience: &mut Patience) -> Result<(), Failure> {
        let pid = self.child.lock().id();
        if patience.interruptions == INTERRUPTIONS
            || sys::process::signal(pid, Signal::SIGUSR1).is_err()
        {
            return Err(self.kill(format!("{}, and was killed", patience.complaint())));
        }
        (patience.interruptions, patience.left) = (patience.interruptions + 1, INTERRUPTION_PAUSE);
        Ok(())
    }

    fn lost(&self) -> Failure {
        self.kill(match self.await_exit() {
            Some(status) if status.code() == Some(runtime::TOO_OLD) => {
                "The python_executable is older than Python 3.8".into()
            }
            Some(status) => format!("Python ended without an answer, with {status}"),
            None => "Python stopped answering".into(),
        })
    }

    /// The first reason stays, for every call that was waiting on this process.
    fn kill(&self, reason: String) -> Failure {
        let mut child = self.child.lock();
        _ = child.kill().and_then(|()| child.wait());
        Failure::of_process(self.ended.lock().get_or_insert(reason).clone())
    }

    fn await_exit(&self) -> Option<ExitStatus> {
        let deadline = Instant::now() + FAREWELL;
        loop {
            match self.child.lock().try_wait().ok()? {
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(1)),
                status => return status,
            }
        }
    }
}

impl Drop for Interpreter {
    fn drop(&mut self) {
        _ = self.socket.get_mut().get_ref().shutdown(Shutdown::Both);
        if self.await_exit().is_none() {
            self.kill(String::new());
        }
    }
}

/// The lowest of Python's levels that our log would keep.
fn log_level() -> u8 {
    match () {
        () if tracing::enabled!(Level::TRACE) => 1,
        () if tracing::enabled!(Level::DEBUG) => 10,
        () if tracing::enabled!(Level::INFO) => 20,
        () => 30,
    }
}

fn log(level: Option<i128>, text: &str) {
    match level.unwrap_or_default() {
        40.. => tracing::error!("{text}"),
        30.. => tracing::warn!("{text}"),
        20.. => tracing::info!("{text}"),
        10.. => tracing::debug!("{text}"),
        _ => tracing::trace!("{text}"),
    }
}
