//! Feeds a child and reads it at the same time, so that neither side waits on a full pipe.

use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{self, Child, ChildStdin, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use sys::process::{ChildSetup, Signal};

use super::Output;

/// How long output is still awaited after the child has ended. Only something that it left running
/// can hold a pipe open then, and a daemon would hold it for good.
const STRAGGLER_WAIT: Duration = Duration::from_secs(2);

/// How often to look for the child's end on a kernel that cannot announce it.
const EXIT_CHECK_INTERVAL: Duration = Duration::from_millis(10);

pub(super) fn until_exit(
    mut child: Child,
    input: &[u8],
    outputs: [Option<PipeReader>; 2],
    timeout: Option<Duration>,
) -> io::Result<Output> {
    let mut pipes = Pipes::new(child.stdin.take(), input, outputs)?;
    let deadline = timeout.map(|timeout| Instant::now() + timeout);
    let ended = await_exit(&mut child, &mut pipes, deadline)?;
    let status = match ended {
        Some(status) => status,
        None => {
            sys::process::signal_group(child.id(), Signal::SIGKILL)?;
            child.wait()?
        }
    };
    let [stdout, stderr] = pipes.finish()?;
    let code = status.code().unwrap_or_else(|| -status.signal().unwrap_or(1));
    let timed_out = ended.is_none();
    Ok(Output { program: String::new(), pid: child.id(), code, stdout, stderr, timed_out })
}

/// `None` if the deadline comes first.
fn await_exit(
    child: &mut Child,
    pipes: &mut Pipes<'_>,
    deadline: Option<Instant>,
) -> io::Result<Option<ExitStatus>> {
    let notice = sys::process::exit_notice(child);
    let interval = notice.is_none().then_some(EXIT_CHECK_INTERVAL);
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        pipes.pump(notice.as_ref(), left.into_iter().chain(interval).min())?;
        let status = child.try_wait()?;
        if status.is_some() || left == Some(Duration::ZERO) {
            return Ok(status);
        }
    }
}

/// Our ends of a child's pipes. Each becomes `None` when it is closed.
struct Pipes<'a> {
    stdin: Option<ChildStdin>,
    unsent: &'a [u8],
    outputs: [Option<PipeReader>; 2],
    received: [Vec<u8>; 2],
}

impl<'a> Pipes<'a> {
    fn new(
        stdin: Option<ChildStdin>,
        unsent: &'a [u8],
        outputs: [Option<PipeReader>; 2],
    ) -> io::Result<Self> {
        let ends = stdin.iter().map(AsFd::as_fd).chain(outputs.iter().flatten().map(AsFd::as_fd));
        for end in ends {
            fcntl(end, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        Ok(Self { stdin, unsent, outputs, received: Default::default() })
    }

    /// Waits until something can be done, and does it.
    fn pump(&mut self, notice: Option<&OwnedFd>, longest: Option<Duration>) -> io::Result<()> {
        let readers = self.outputs.iter().flatten().map(AsFd::as_fd).chain(notice.map(AsFd::as_fd));
        let mut awaited: Vec<_> = readers.map(|end| PollFd::new(end, PollFlags::POLLIN)).collect();
        awaited.extend(self.stdin.iter().map(|end| PollFd::new(end.as_fd(), PollFlags::POLLOUT)));
        let longest = longest.map_or(PollTimeout::NONE, |longest| {
            PollTimeout::try_from(longest.as_micros().div_ceil(1000)).unwrap_or(PollTimeout::MAX)
        });
        match poll(&mut awaited, longest) {
            Ok(_) | Err(nix::Error::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        self.send();
        self.receive()
    }

    fn send(&mut self) {
        let Some(stdin) = &mut self.stdin else { return };
        match stdin.write(self.unsent) {
            Ok(sent) => self.unsent = &self.unsent[sent..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            // A child need not read all that it is given.
            Err(_) => self.unsent = &[],
        }
        if self.unsent.is_empty() {
            self.stdin = None;
        }
    }

    fn receive(&mut self) -> io::Result<()> {
        // Bounded, so that a child that never pauses cannot keep us from the clock.
        const MOST_AT_ONCE: u64 = 1 << 20;
        for (output, received) in self.outputs.iter_mut().zip(&mut self.received) {
            let Some(pipe) = output else { continue };
            match pipe.take(MOST_AT_ONCE).read_to_end(received) {
                Ok(length) if (length as u64) < MOST_AT_ONCE => *output = None,
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads what is left once the child has ended.
    fn finish(mut self) -> io::Result<[Vec<u8>; 2]> {
        self.stdin = None;
        let deadline = Instant::now() + STRAGGLER_WAIT;
        while self.outputs.iter().any(Option::is_some)
            && let Some(left) = deadline.checked_duration_since(Instant::now())
        {
            self.pump(None, Some(left))?;
        }
        for pipe in self.outputs.into_iter().flatten() {
            if let Err(error) = discard(pipe) {
                tracing::warn!("A background process will lose its output stream: {error}");
            }
        }
        Ok(self.received)
    }
}

/// Gives the pipe a reader that outlives us, or else the writer's next line would kill it.
fn discard(pipe: PipeReader) -> io::Result<()> {
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
    let mut cat = process::Command::new("cat");
    cat.new_session().current_dir("/").stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null());
    sys::process::release(cat.spawn()?);
    Ok(())
}
