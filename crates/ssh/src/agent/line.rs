//! The agent's end of the connection.

use std::fs::File;
use std::io::{BufReader, Write};
use std::os::fd::AsFd;

use api::{Context, Result};
use parking_lot::Mutex;
use value::{Map, Value};

use crate::bootstrap::MARK;
use crate::wire;

/// Parallel states share it, a question and its answer at a time.
pub struct Line(Mutex<(BufReader<File>, File)>);

impl Line {
    /// Moves the connection off standard input and output, where the job's commands would get at
    /// it, and gives the order.
    pub fn open() -> Result<(Self, Map)> {
        let mut from = BufReader::new(File::from(std::io::stdin().as_fd().try_clone_to_owned()?));
        let mut to = File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
        nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
        nix::unistd::dup2_stdout(std::io::stderr())?;
        to.write_all(format!("\n{MARK} ready\n").as_bytes())?;
        let order = wire::receive(&mut from).context(|| "No order came from salt-ssh")?.to()?;
        Ok((Self(Mutex::new((from, to))), order))
    }

    pub fn tell(&self, message: Map) -> Result<()> {
        wire::send(&mut self.0.lock().1, message)
    }

    pub fn ask(&self, question: Map) -> Result<Value> {
        let (from, to) = &mut *self.0.lock();
        wire::send(to, question).context(|| "salt-ssh has gone")?;
        wire::receive_answer(from)
    }

    /// Hands each part of the answer to `take`. The rest is read even after that has failed, or it
    /// would be taken for the next answer.
    pub fn ask_for_parts(
        &self,
        question: Map,
        mut take: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let (from, to) = &mut *self.0.lock();
        wire::send(to, question).context(|| "salt-ssh has gone")?;
        let mut taken = Ok(());
        loop {
            match wire::receive_answer(from)? {
                Value::Null => return taken,
                part => taken = taken.and_then(|()| take(part)),
            }
        }
    }
}
