//! The part of the terminal below all other output, where the picture is.
//!
//! The cursor rests at the picture's top, so one sequence wipes it however the terminal has been
//! resized, and whatever else is written there stays.

use std::io::{IsTerminal, Write};

use parking_lot::Mutex;

const WIPE_LINE: &str = "\x1b[K";
const WIPE_BELOW: &str = "\x1b[J";

/// A process has one terminal, and writes to it from anywhere.
static SCREEN: Mutex<Screen> = Mutex::new(Screen { shown: Vec::new(), writers: 0 });

struct Screen {
    shown: Vec<String>,
    /// How many have made room, and are still writing.
    writers: usize,
}

/// The picture stays away until this is dropped.
pub struct Room(());

/// Takes the picture down, if there is one, so that other output can be written.
pub fn make_room() -> Room {
    let mut screen = SCREEN.lock();
    screen.writers += 1;
    screen.show(Vec::new());
    Room(())
}

impl Drop for Room {
    fn drop(&mut self) {
        SCREEN.lock().writers -= 1;
    }
}

/// With either stream in a pipe, a pager or a log could be sharing the terminal.
pub fn is_fit() -> bool {
    let moves_cursor = std::env::var_os("TERM").is_some_and(|it| !it.is_empty() && it != "dumb");
    moves_cursor && std::io::stdout().is_terminal() && std::io::stderr().is_terminal()
}

/// No line may be as wide as the terminal.
pub fn draw(lines: Vec<String>) {
    let mut screen = SCREEN.lock();
    if screen.writers == 0 {
        screen.show(lines);
    }
}

/// Writes text that is to stay, over the `^C` that the terminal has echoed.
pub fn leave(text: &str) {
    // A terminal that has gone needs no advice.
    let _ = writeln!(std::io::stderr(), "\r{WIPE_BELOW}{text}");
}

impl Screen {
    fn show(&mut self, lines: Vec<String>) {
        if lines == self.shown {
            return;
        }
        // Overwriting in place, in one write, keeps it from flickering.
        let body = lines.join(&format!("{WIPE_LINE}\n"));
        let up = if lines.len() > 1 { format!("\x1b[{}A", lines.len() - 1) } else { String::new() };
        let frame = format!("\r{body}{WIPE_BELOW}\r{up}");
        self.shown = lines;
        // A job that has been sent to the background leaves the shell's lines alone.
        if sys::terminal::is_in_foreground() {
            // A terminal that has gone is no reason to fail the job.
            let _ = std::io::stderr().write_all(frame.as_bytes());
        }
    }
}
