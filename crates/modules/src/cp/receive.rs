//! The minion's end of `salt-cp`.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use api::{Context, Ctx, Result, function};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::MultiGzDecoder;
use host::file::{self, Content, Mode, Permissions, cannot};
use value::{Map, Value};

/// Writes files that `salt-cp` has sent, as a map from each one's name to its content, to `dest` or
/// into it. Returns whether each was written.
#[function("cp.recv")]
pub fn recv(cx: &Ctx, files: Map, dest: PathBuf) -> Result<Value> {
    if !dest.is_dir() && !file::parent(&dest).is_dir() {
        cx.job().set_retcode(1);
        return Ok("Destination unavailable".into());
    }
    let mut written = Map::new();
    for (name, content) in &files {
        let path = match Path::new(&name.to_string()).file_name() {
            Some(name) if dest.is_dir() => dest.join(name),
            _ => dest.clone(),
        };
        let content =
            content.as_bytes().context(|| format!("The content of {name} is not text"))?;
        let outcome = file::write(cx, &path, content).inspect_err(|error| {
            tracing::error!("{error}");
            cx.job().set_retcode(1);
        });
        written.insert(path, outcome.is_ok());
    }
    Ok(written.into())
}

/// Writes one base64 piece of a file that `salt-cp --chunked` is sending, or without a piece makes
/// a folder. Returns `True`, or what went wrong.
#[function("cp.recv_chunked")]
pub fn recv_chunked(
    cx: &Ctx,
    dest: PathBuf,
    chunk: Option<String>,
    append: bool,
    #[default(true)] compressed: bool,
    mode: Option<u32>,
) -> Result<Value> {
    let written = match chunk {
        None => file::make_folders(cx, &dest, &Permissions::default()),
        Some(chunk) => unpack(&chunk, compressed).and_then(|bytes| match append {
            true => extend(&dest, &bytes),
            false => begin(cx, &dest, bytes, mode),
        }),
    };
    Ok(written.map_or_else(
        |error| {
            cx.job().set_retcode(1);
            error.to_string().into()
        },
        |()| true.into(),
    ))
}

fn unpack(chunk: &str, compressed: bool) -> Result<Vec<u8>> {
    let sent = BASE64_STANDARD.decode(chunk).context(|| "The chunk is not base64")?;
    if !compressed {
        return Ok(sent);
    }
    let mut bytes = Vec::new();
    MultiGzDecoder::new(&*sent).read_to_end(&mut bytes).context(|| "The chunk is not gzip")?;
    Ok(bytes)
}

fn begin(cx: &Ctx, dest: &Path, bytes: Vec<u8>, mode: Option<u32>) -> Result<()> {
    let (path, content) = (file::real_path(dest), Content::Bytes(bytes));
    let permissions = Permissions { mode: mode.map(Mode), ..Permissions::default() };
    file::make_parents(cx, &path, &Permissions::default())?;
    match path.exists() {
        true => file::replace(cx, &path, &content, &permissions),
        false => file::create(cx, &path, &content, &permissions).map(drop),
    }
}

fn extend(dest: &Path, bytes: &[u8]) -> Result<()> {
    let file = std::fs::OpenOptions::new().append(true).open(dest);
    file.and_then(|mut file| file.write_all(bytes)).context(cannot("write", dest))
}
