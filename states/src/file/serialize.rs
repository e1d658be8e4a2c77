//! `file.serialize`.

use api::{Args, Context, Outcome, Plan, Probe, Result, State, bail};
use host::file::{self, Content, FilePath, Mode};
use host::formats::{Format, Options};
use value::{Map, Value, lookup, map, merge};

use super::adjusted;
use super::args::Ownership;
use super::inline::TextEncoding;
use super::origin::Lease;
use super::placement::{Placement, Present, Provenance, Writing};

/// Keeps data in a file, in a format such as YAML or JSON.
#[derive(Args)]
#[args(state = "file.serialize", open, inert("env"))]
pub struct Serialize {
    /// The file's absolute path.
    name: FilePath,
    /// The data.
    #[default]
    dataset: Value,
    /// The pillar key that holds the data.
    dataset_pillar: Option<String>,
    /// `yaml` (the default), `json`, `toml`, `configparser`, `keyvalue`, `python` or `msgpack`.
    serializer: Option<Format>,
    /// Another name for `serializer`.
    formatter: Option<Format>,
    /// Options for writing, such as `indent` and `sort_keys`.
    #[default]
    serializer_opts: Options,
    /// Options for reading the existing file.
    #[default]
    deserializer_opts: Options,
    /// Merges the data into what the file holds.
    merge_if_exists: bool,
    #[flatten]
    ownership: Ownership,
    /// The file's mode.
    mode: Option<Mode>,
    /// Makes missing folders above the file.
    makedirs: bool,
    /// Whether a missing file is created.
    #[default(true)]
    create: bool,
    #[flatten]
    encoding: TextEncoding,
    #[flatten]
    writing: Writing,
}

impl State for Serialize {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = self.name.to_string();
        if !self.create && !self.name.is_file() {
            return Ok(Plan::satisfied(format!(
                "File {name} is not present and is not set for creation"
            )));
        }
        let (format, mut data) = (self.format()?, self.data(cx)?);
        let held = self.held(format)?;
        if let Some(held) =
            held.as_ref().filter(|held| held.as_map().is_some() && data.as_map().is_some())
        {
            data = merge::merge(held, &data, merge::Strategy::Recurse, false);
        }
        let unchanged = held.as_ref() == Some(&data);
        let content = match unchanged {
            true => Content::File(self.name.to_path_buf()),
            false => Content::Bytes(format.write(
                &data,
                &self.serializer_opts,
                self.encoding.encoding.is_some(),
            )?),
        };
        let differences = held
            .as_ref()
            .and_then(Value::as_map)
            .zip(data.as_map())
            .map(|(old, new)| differences(old, new));
        let differences = differences.filter(|it| !it.is_empty() && self.writing.shows_changes());
        Ok(adjusted(self.placement(cx, content)?.plan(cx)?, move |mut outcome: Outcome| {
            match outcome.result {
                None => {
                    outcome.comment = format!("Dataset will be serialized and stored into {name}")
                }
                _ if unchanged && !outcome.changed() => {
                    outcome.comment = format!("The file {name} is in the correct state")
                }
                _ => {}
            }
            outcome.changes.extend(differences.clone().map(|it| ("diff", it)));
            outcome
        }))
    }
}

impl Serialize {
    fn format(&self) -> Result<Format> {
        if self.serializer.is_some() && self.formatter.is_some() {
            bail!("Only one of serializer and formatter are allowed");
        }
        Ok(self.serializer.or(self.formatter).unwrap_or(Format::Yaml))
    }

    fn data(&self, cx: &Probe) -> Result<Value> {
        match &self.dataset_pillar {
            Some(_) if self.dataset.is_truthy() => {
                bail!("Only one of 'dataset' and 'dataset_pillar' is permitted")
            }
            Some(key) => lookup::in_map(&cx.pillar()?, key, ":")
                .context(|| format!("Pillar {key} does not exist")),
            None if self.dataset.is_null() => {
                bail!("Neither 'dataset' nor 'dataset_pillar' was defined")
            }
            None => Ok(self.dataset.clone()),
        }
    }

    /// What there is to merge with.
    fn held(&self, format: Format) -> Result<Option<Value>> {
        if !self.merge_if_exists || !self.name.is_file() {
            return Ok(None);
        }
        let mut bytes = file::read(&self.name)?;
        if let Some(text) = self.encoding.encoding.and_then(|encoding| encoding.decode(&bytes)) {
            bytes = text.into();
        }
        let held = format
            .read(&bytes, &self.deserializer_opts)
            .context(|| "Failed to deserialize existing data")?;
        Ok(Some(held).filter(|held| !held.is_null()))
    }

    fn placement(&self, cx: &Probe, content: Content) -> Result<Placement<'_>> {
        let permissions = self.ownership.permissions(cx)?.with_mode(self.mode);
        Ok(Placement {
            name: self.name.to_string(),
            present: Present::at(self.name.absolute()?, self.writing.follow_symlinks)?,
            content: self.encoding.apply(content)?,
            provenance: Provenance::Inline,
            parents: self.makedirs.then(|| permissions.with_mode(self.mode.map(Mode::for_folders))),
            permissions,
            writing: &self.writing,
            _lease: Lease::default(),
        })
    }
}

/// The `old` and `new` of each key that a merge added or changed.
fn differences(old: &Map, new: &Map) -> Map {
    let difference = |key, new: &Value| match (old.get(key), new) {
        (Some(old), _) if old == new => None,
        (Some(Value::Map(old)), Value::Map(new)) => Some(differences(old, new)),
        (old, _) => Some(map! { "new" => new, "old" => old.cloned().unwrap_or("<_null_>".into()) }),
    };
    new.iter().filter_map(|(key, value)| Some((key, difference(key, value)?))).collect()
}
