//! What `std::process` cannot do to a child: another account, a umask, a session of its own.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

pub use nix::sys::signal::Signal;
use nix::sys::signal::{kill, killpg};
use nix::sys::stat::Mode;
use nix::unistd::{self, Gid, Pid, Uid};

use crate::account::User;

/// Whom a process runs as.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

impl Identity {
    /// The user as a login would give them, with all their groups.
    pub fn of(user: &User) -> Self {
        Self { uid: user.uid, gid: user.gid, groups: user.group_ids() }
    }

    /// Makes this whole process the identity, for good: for a daemon that drops root.
    pub fn assume(&self) -> io::Result<()> {
        switch(self.uid, self.gid, &self.group_list())
    }

    fn group_list(&self) -> Vec<Gid> {
        self.groups.iter().copied().map(Gid::from_raw).collect()
    }
}

/// Allocates nothing, so that it may run between `fork` and `exec`.
fn switch(uid: u32, gid: u32, groups: &[Gid]) -> io::Result<()> {
    // Only root may set the list, even to what it already is.
    if Uid::effective().is_root() {
        unistd::setgroups(groups)?;
    }
    unistd::setgid(Gid::from_raw(gid))?;
    Ok(unistd::setuid(Uid::from_raw(uid))?)
}

/// Settings that the child takes on before it runs its program.
pub trait ChildSetup {
    /// The working directory is entered first, with our own rights.
    fn identity(&mut self, identity: &Identity) -> &mut Self;

    fn umask(&mut self, umask: u32) -> &mut Self;

    /// Puts it in a session and process group of its own, so that it outlives us and our terminal.
    fn new_session(&mut self) -> &mut Self;
}

impl ChildSetup for Command {
    fn identity(&mut self, identity: &Identity) -> &mut Self {
        let (uid, gid, groups) = (identity.uid, identity.gid, identity.group_list());
        // SAFETY: the closure only makes system calls, on memory allocated beforehand.
        unsafe { self.pre_exec(move || switch(uid, gid, &groups)) }
    }

    fn umask(&mut self, umask: u32) -> &mut Self {
        let set = move || {
            nix::sys::stat::umask(Mode::from_bits_truncate(umask));
            Ok(())
        };
        // SAFETY: `umask` is async-signal-safe.
        unsafe { self.pre_exec(set) }
    }

    fn new_session(&mut self) -> &mut Self {
        // SAFETY: `setsid` is async-signal-safe.
        unsafe { self.pre_exec(|| Ok(unistd::setsid().map(drop)?)) }
    }
}

/// Lets a child run on, collects it whenever it ends, and returns its process id.
pub fn release(mut child: Child) -> u32 {
    let pid = child.id();
    // Without the thread the child only stays a zombie until we exit.
    let _ = std::thread::Builder::new().name("reaper".into()).spawn(move || child.wait());
    pid
}

/// Goes on in the background, away from the terminal, while the original process exits with 0.
/// Call it before starting any thread: only the calling one survives.
pub fn daemonize() -> io::Result<()> {
    Ok(unistd::daemon(false, false)?)
}

/// Like [`daemonize`], but the original process exits with `code`.
pub fn daemonize_with_exit_code(code: u8) -> io::Result<()> {
    // SAFETY: the caller has no other thread, so the child may do whatever the parent could.
    if unsafe { unistd::fork() }?.is_parent() {
        std::process::exit(code.into());
    }
    daemonize()
}

/// Reads an environment variable and removes it. Call it before starting any thread.
pub fn take_variable(name: &str) -> Option<std::ffi::OsString> {
    let value = std::env::var_os(name)?;
    // SAFETY: there is no other thread to read the environment meanwhile.
    unsafe { std::env::remove_var(name) };
    Some(value)
}

/// Gives standard output to the caller alone. What others print from now on goes to standard error.
pub fn take_stdout() -> io::Result<std::fs::File> {
    let taken = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
    unistd::dup2_stdout(io::stderr())?;
    Ok(taken.into())
}

/// A descriptor that becomes readable when the child ends. Kernels before 5.3 have none.
pub fn exit_notice(child: &Child) -> Option<OwnedFd> {
    // SAFETY: the call takes two integers and touches no memory.
    let descriptor = unsafe { libc::syscall(libc::SYS_pidfd_open, child.id(), 0) };
    let descriptor = RawFd::try_from(descriptor).ok().filter(|it| *it >= 0)?;
    // SAFETY: the kernel has just made the descriptor, and nothing else holds it.
    Some(unsafe { OwnedFd::from_raw_fd(descriptor) })
}

pub fn signal(pid: u32, signal: Signal) -> io::Result<()> {
    Ok(kill(one_process(pid)?, signal)?)
}

/// Signals the process group that `leader` leads.
pub fn signal_group(leader: u32, signal: Signal) -> io::Result<()> {
    Ok(killpg(one_process(leader)?, signal)?)
}

pub fn exists(pid: u32) -> bool {
    one_process(pid).is_ok_and(|pid| kill(pid, None) != Err(nix::Error::ESRCH))
}

/// To `kill`, zero and the negative numbers mean many processes.
fn one_process(pid: u32) -> io::Result<Pid> {
    let pid = i32::try_from(pid).ok().filter(|pid| *pid > 0);
    pid.map(Pid::from_raw).ok_or_else(|| nix::Error::ESRCH.into())
}
