//! Keeps a board's picture on the terminal while a job runs.

use std::sync::{Arc, Weak, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use api::Fleet;
use config::Config;
use output::{Color, Palette};
use parking_lot::{Mutex, MutexGuard};
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;

use crate::layout::{self, Tone};
use crate::{Board, Feed, advice, render, screen};

/// A job that is over by then shows nothing but its result.
const FIRST_FRAME: Duration = Duration::from_millis(400);
const NEXT_FRAME: Duration = Duration::from_millis(200);
const MOST_ROWS: usize = 24;
/// For a terminal that does not tell its size.
const USUAL_SIZE: (usize, usize) = (80, 24);

/// What Ctrl-C is to explain.
static CURRENT: Mutex<Weak<Scene>> = Mutex::new(Weak::new());

/// The picture stays up until this is dropped.
pub struct Live {
    scene: Arc<Scene>,
    stop: mpsc::Sender<()>,
    painter: Option<JoinHandle<()>>,
}

struct Scene {
    board: Mutex<Board>,
    /// Of a run in this process.
    feed: Option<Arc<Feed>>,
    palette: Palette,
}

impl Live {
    /// `None` unless there is a terminal that can show it.
    pub fn start(config: &Config, board: Board, feed: Option<Arc<Feed>>) -> Option<Self> {
        if !config.output.live_progress || !screen::is_fit() {
            return None;
        }
        feed.iter().for_each(|feed| feed.watch());
        let palette = Palette::new(&config.output);
        let scene = Arc::new(Scene { board: board.into(), feed, palette });
        let ((stop, stopped), painted) = (mpsc::channel(), scene.clone());
        let painter = thread::Builder::new().spawn(move || painted.paint_until(&stopped)).ok()?;
        *CURRENT.lock() = Arc::downgrade(&scene);
        Some(Self { scene, stop, painter: Some(painter) })
    }

    pub fn board(&self) -> MutexGuard<'_, Board> {
        self.scene.board.lock()
    }

    /// Takes the minions' statuses from the event bus, once the board has a job on minions.
    pub fn listen(&self, fleet: Arc<dyn Fleet>) {
        let scene = Arc::downgrade(&self.scene);
        let listening = thread::Builder::new().spawn(move || {
            if let Err(error) = listen(&scene, &*fleet) {
                tracing::debug!("The minions' progress cannot be shown: {error}");
            }
        });
        listening.err().inspect(|error| tracing::debug!("Cannot start a thread: {error}"));
    }

    /// Has Ctrl-C explain itself before it ends the process as it always does.
    pub fn explain_ctrl_c(&self) {
        let feed = self.scene.feed.clone();
        // If this fails, Ctrl-C merely ends the command without a word.
        let _ = thread::Builder::new().spawn(move || -> std::io::Result<()> {
            let mut signals = Signals::new([SIGINT])?;
            if let Some(feed) = feed {
                signal_hook::flag::register(SIGINT, feed.is_interrupted.clone())?;
            }
            signals.forever().next();
            explain_interruption();
            signal_hook::low_level::emulate_default_handler(SIGINT)
        });
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        // Either fails only if the painter has ended already.
        let _ = self.stop.send(());
        let _ = self.painter.take().map(JoinHandle::join);
        screen::draw(Vec::new());
    }
}

/// Leaves the picture, if there is one, on the terminal for good, and says what is still running
/// and how to follow or stop it. The process must end after this.
pub fn explain_interruption() {
    let Some(scene) = CURRENT.lock().upgrade() else { return };
    std::mem::forget(screen::make_room());
    let mut lines = scene.picture();
    if !lines.is_empty() {
        lines.push(advice::on_interruption(&scene.board.lock()));
        screen::leave(&lines.join("\n"));
    }
}

impl Scene {
    fn paint_until(&self, stopped: &mpsc::Receiver<()>) {
        let mut pause = FIRST_FRAME;
        while stopped.recv_timeout(pause) == Err(mpsc::RecvTimeoutError::Timeout) {
            screen::draw(self.picture());
            pause = NEXT_FRAME;
        }
    }

    fn updated(&self, now: Instant) -> MutexGuard<'_, Board> {
        let mut board = self.board.lock();
        if let Some(status) = self.feed.as_ref().and_then(|feed| feed.status(now)) {
            board.set_status(status, now);
        }
        board
    }

    fn picture(&self) -> Vec<String> {
        let (columns, rows) = sys::terminal::size().unwrap_or(USUAL_SIZE);
        let now = Instant::now();
        let rows = layout::rows(&self.updated(now), now, rows.saturating_sub(1).min(MOST_ROWS));
        let lines = render::lines(&rows, columns.saturating_sub(1)).into_iter();
        lines.map(|(tone, line)| self.palette.paint(color(tone), line)).collect()
    }
}

fn color(tone: Tone) -> Color {
    match tone {
        Tone::Heading => Color::LightCyan,
        Tone::Alarm => Color::LightRed,
        Tone::Running => Color::Green,
        Tone::Waiting => Color::Yellow,
        Tone::Quiet => Color::Default,
    }
}

fn listen(scene: &Weak<Scene>, fleet: &dyn Fleet) -> api::Result<()> {
    while scene.upgrade().is_some_and(|it| it.updated(Instant::now()).jobs().next().is_none()) {
        thread::sleep(NEXT_FRAME / 4);
    }
    let Some(mut events) = scene.upgrade().map(|_| fleet.listen()).transpose()? else {
        return Ok(());
    };
    while let (Some((tag, data)), Some(scene)) = (events.next(None)?, scene.upgrade()) {
        scene.board.lock().hear(&tag, &data, Instant::now());
    }
    Ok(())
}
