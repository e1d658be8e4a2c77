//! Sends files to minions inside jobs, for `salt-cp`.
//!
//! Arguments go by name: Salt's minion would take a positional one such as `YWI=` for a keyword.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use api::{Args, Context, Fleet, Gathered, Order, Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use host::file::{self, cannot};
use value::{Map, Value, map};

/// What became of the files.
#[derive(Default)]
pub struct Copied {
    /// For each minion and path: `True`, or else `False` or the reason.
    pub results: Map,
    pub failed: bool,
}

#[derive(Clone, Copy)]
pub struct Pieces {
    pub size: u64,
    pub compressed: bool,
}

/// Sends all the files in one job to the minions of `target`.
pub fn whole(
    fleet: &dyn Fleet,
    target: Order,
    sources: &[PathBuf],
    destination: &str,
) -> Result<Copied> {
    let mut files = Map::new();
    for source in sources {
        if source.is_dir() {
            bail!("{} is a directory. Use --chunked to send one.", source.display());
        }
        files.insert(source, Value::text_or_bytes(&file::read(source)?));
    }
    let arg = Args::new().with("files", files).with("dest", destination).to_wire();
    let gathered = fleet.gather(&Order { fun: "cp.recv".into(), arg, ..target })?;
    explain_silence(&gathered);
    let mut results: Map =
        gathered.answers.into_iter().map(|(minion, it)| (minion, it.value)).collect();
    results.extend(gathered.absent.into_iter().map(|minion| (minion, false)));
    let is_written =
        |paths: &Value| paths.as_map().is_some_and(|it| it.values().all(Value::is_truthy));
    Ok(Copied { failed: !results.values().all(is_written), results })
}

/// Sends files and folders to the minions of `target`, in a job for each piece.
pub fn in_pieces(
    fleet: &dyn Fleet,
    target: Order,
    sources: &[PathBuf],
    destination: &str,
    pieces: Pieces,
) -> Result<Copied> {
    let mut sender = Sender { fleet, target, pieces, copied: Copied::default() };
    let is_folder = sources.len() > 1 || destination.ends_with('/');
    for source in sources {
        let named = std::path::absolute(source)?;
        let inside = Path::new(destination).join(named.file_name().unwrap_or_default());
        sender.send_tree(
            source,
            if is_folder || source.is_dir() { &inside } else { Path::new(destination) },
        )?;
    }
    Ok(sender.copied)
}

/// The results can only say `False`.
fn explain_silence(gathered: &Gathered) {
    for (minion, fate) in gathered.fates.iter().filter(|(_, fate)| !fate.comment.is_empty()) {
        tracing::warn!("Minion {minion}: {fate}");
    }
}

struct Sender<'a> {
    fleet: &'a dyn Fleet,
    /// After the first job, the minions that still answer: a silent one is waited for only once.
    target: Order,
    pieces: Pieces,
    copied: Copied,
}

impl Sender<'_> {
    fn send_tree(&mut self, source: &Path, remote: &Path) -> Result<()> {
        if !source.is_dir() {
            return self.send_file(source, remote);
        }
        let entries =
            source.read_dir().and_then(|it| it.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = entries.context(cannot("list", source))?;
        if names.is_empty() {
            return self.send(remote, map! { "chunk" => () });
        }
        names.sort();
        names.iter().try_for_each(|name| self.send_tree(&source.join(name), &remote.join(name)))
    }

    fn send_file(&mut self, source: &Path, remote: &Path) -> Result<()> {
        let (mut file, size) = (file::open(source)?, self.pieces.size.max(1));
        let mode = file::status(source)?.permissions().mode() & 0o7777;
        for index in 0_u64.. {
            let mut bytes = Vec::new();
            (&mut file).take(size).read_to_end(&mut bytes).context(cannot("read", source))?;
            if bytes.is_empty() && index > 0 {
                break;
            }
            let chunk = BASE64_STANDARD.encode(self.packed(bytes)?);
            let compressed = self.pieces.compressed;
            self.send(remote, map! { "chunk" => chunk, "append" => index > 0, "compressed" => compressed, "mode" => mode })?;
        }
        Ok(())
    }

    fn packed(&self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        if !self.pieces.compressed {
            return Ok(bytes);
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&bytes)?;
        Ok(encoder.finish()?)
    }

    fn send(&mut self, remote: &Path, piece: Map) -> Result<()> {
        if !self.target.tgt.is_truthy() {
            return Ok(());
        }
        let arg = Args::from(piece).with("dest", remote).to_wire();
        let gathered = self.fleet.gather(&Order {
            fun: "cp.recv_chunked".into(),
            arg,
            ..self.target.clone()
        })?;
        explain_silence(&gathered);
        (self.target.tgt, self.target.tgt_type) =
            (gathered.answers.keys().collect(), "list".into());
        let answers = gathered.answers.into_iter().map(|(minion, answer)| (minion, answer.value));
        for (minion, result) in
            answers.chain(gathered.absent.into_iter().map(|it| (it, false.into())))
        {
            self.note(minion, remote, result);
        }
        Ok(())
    }

    /// A file's first failure is the one that is shown.
    fn note(&mut self, minion: String, remote: &Path, result: Value) {
        self.copied.failed |= result.as_bool() != Some(true);
        let Some(paths) = self.copied.results.get_or_insert(minion, Map::new()).as_map_mut() else {
            return;
        };
        let shown = paths.get_or_insert(remote, true);
        if shown.as_bool() == Some(true) {
            *shown = result;
        }
    }
}
