//! `file.touch`, `file.mknod` and `file.decode`.

use std::time::Duration;

use api::{Args, Context, Outcome, Plan, Probe, Result, State, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use digest::HashType;
use host::file::{self, FilePath, Mode, Node, Permissions};
use value::{lookup, map};

use super::args::Ownership;

/// Creates an empty file, or sets an existing one's times. Without times, it does so on every run.
#[derive(Args)]
#[args(state = "file.touch")]
pub struct Touch {
    /// The absolute path.
    name: FilePath,
    /// The time of last access, in seconds since 1970.
    atime: Option<Duration>,
    /// The time of last modification, likewise.
    mtime: Option<Duration>,
    /// Makes missing folders above the file.
    makedirs: bool,
}

impl State for Touch {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        let (key, pending, done) = match name.absolute()?.metadata() {
            Err(_) => (
                "new",
                format!("File {name} is set to be created"),
                format!("Created empty file {name}"),
            ),
            Ok(status) => {
                let kind = if status.is_dir() { "directory" } else { "file" };
                (
                    "touched",
                    format!("Times set to be updated on file {name}"),
                    format!("Updated times on {kind} {name}"),
                )
            }
        };
        Ok(Plan::change(Outcome::pending(pending).with_changes(map! { key => name }), move |cx| {
            if !self.makedirs && !file::parent(name).is_dir() {
                bail!("Directory not present to touch file {name}");
            }
            file::make_parents(cx, name, &Permissions::default())?;
            file::touch(cx, name, self.atime, self.mtime)?;
            Ok(Outcome::success(done).with_changes(map! { key => name }))
        }))
    }
}

/// Keeps a device or a named pipe present.
#[derive(Args)]
#[args(state = "file.mknod")]
pub struct Mknod {
    /// The path.
    name: FilePath,
    /// `c` for a character device, `b` for a block device, `p` for a pipe.
    ntype: String,
    /// The device's major number.
    #[default(0)]
    major: u64,
    /// The device's minor number.
    #[default(0)]
    minor: u64,
    #[flatten]
    ownership: Ownership,
    /// The mode.
    #[default("0600")]
    mode: Mode,
}

impl State for Mknod {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, node) = (&self.name, Node::named(&self.ntype, self.major, self.minor)?);
        let (title, permissions) =
            (node.title(), self.ownership.permissions(cx)?.with_mode(Some(self.mode)));
        let Ok(status) = name.metadata() else {
            return Ok(Plan::change(
                Outcome::pending(format!("{title} {name} is set to be created")),
                move |cx| {
                    file::make_parents(cx, name, &permissions.with_mode(None))?;
                    file::make_node(cx, name, node)?;
                    permissions.apply(cx, name, true)?;
                    Ok(Outcome::success("")
                        .with_changes(map! { "new" => format!("{title} {name} created.") }))
                },
            ));
        };
        if Node::of(&status) != Some(node) {
            bail!("{name} exists and is not this {}. Refusing to continue", title.to_lowercase());
        }
        let drift = permissions.basic_drift(&status);
        if drift.is_empty() {
            return Ok(Plan::satisfied(format!("{title} {name} is in the correct state")));
        }
        Ok(Plan::change(Outcome::pending("").with_changes(drift), move |cx| {
            Ok(Outcome::success("").with_changes(permissions.apply(cx, name, true)?))
        }))
    }
}

/// Keeps a file's content as given in Base64.
#[derive(Args)]
#[args(state = "file.decode")]
pub struct Decode {
    /// The file's path.
    name: FilePath,
    /// The encoded content.
    encoded_data: Option<String>,
    /// The pillar key that holds it.
    contents_pillar: Option<String>,
    /// Only `base64`.
    #[default("base64")]
    encoding_type: String,
    /// The digest that the result reports.
    #[default("md5")]
    checksum: HashType,
}

impl State for Decode {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let bytes = self.bytes(cx)?;
        let old = self.name.is_file().then(|| self.checksum.hex_of_file(&self.name)).transpose()?;
        let new = self.checksum.hex(&bytes);
        if old.as_ref() == Some(&new) {
            return Ok(Plan::satisfied("File is in the correct state."));
        }
        let changes = map! { "old" => old.clone(), "new" => new };
        let preview = Outcome::pending("File is set to be updated.");
        Ok(Plan::change(
            preview.with_changes(old.map(|_| changes.clone()).unwrap_or_default()),
            move |cx| {
                file::write(cx, &self.name, bytes)
                    .map(|()| Outcome::success("File was updated.").with_changes(changes))
            },
        ))
    }
}

impl Decode {
    fn bytes(&self, cx: &Probe) -> Result<Vec<u8>> {
        let mut text: String = match (&self.encoded_data, &self.contents_pillar) {
            _ if self.encoding_type != "base64" => {
                bail!("Unknown encoding_type '{}'", self.encoding_type)
            }
            (Some(text), None) => text.clone(),
            (None, Some(key)) => lookup::in_map(&cx.pillar()?, key, ":")
                .context(|| "Pillar data not found.")?
                .to()?,
            _ => bail!("Specify either the 'encoded_data' or 'contents_pillar' argument."),
        };
        text.retain(|it| !it.is_whitespace());
        BASE64_STANDARD.decode(text).map_err(|_| api::Error::new("The content is not valid Base64"))
    }
}
