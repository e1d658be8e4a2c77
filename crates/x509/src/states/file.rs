//! The course that the states share: look at the file, compare, and have `file.managed` write it.

use std::path::Path;

use api::{Args, Ctx, Kind, Outcome, Result, bail};
use value::{Map, Value, list, map};

use crate::input::Encoded;

/// The arguments that are passed on to `file.managed`.
const FILE_ARGUMENTS: &[&str] = &[
    "attrs",
    "backup",
    "check_cmd",
    "create",
    "dir_mode",
    "encoding_errors",
    "file_encoding",
    "follow_symlinks",
    "group",
    "makedirs",
    "mode",
    "selinux",
    "tmp_dir",
    "tmp_ext",
    "user",
    "win_deny_perms",
    "win_inheritance",
    "win_owner",
    "win_perms",
    "win_perms_reset",
];

/// How a file's content differs from what is wanted, and how to make that.
pub struct Finding<'a> {
    pub changes: Map,
    /// Whether there was something of the right kind already.
    pub replaces: bool,
    pub make: Box<dyn FnOnce() -> Result<Encoded> + 'a>,
}

pub struct ManagedFile<'a> {
    name: &'a str,
    pub arguments: Map,
}

impl<'a> ManagedFile<'a> {
    /// Takes the file's arguments out of a state's keywords, and gives the rest.
    pub fn split(name: &'a str, keywords: &Map) -> (Self, Map) {
        let written = keywords.iter().filter(|(name, _)| !name.to_string().starts_with("__"));
        let (ours, rest): (Map, Map) =
            written.partition(|(name, _)| FILE_ARGUMENTS.iter().any(|it| *name == it));
        let mut arguments = ours;
        if let Some(encoding) = arguments.remove("file_encoding") {
            arguments.insert("encoding", encoding);
        }
        (Self { name, arguments }, rest)
    }

    /// For a state that takes no other keywords.
    pub fn strict(name: &'a str, keywords: &Map) -> Result<Self> {
        let (file, rest) = Self::split(name, keywords);
        if !rest.is_empty() {
            bail!("Unrecognized keyword arguments: {}", rest.keys().collect::<Value>());
        }
        Ok(file)
    }

    /// Without contents it sees only to the owner and the mode. No diff is shown, for keys' sake.
    pub fn run(&self, cx: &Ctx, contents: Option<Value>) -> Result<Outcome> {
        let args =
            Args::from(self.arguments.clone()).with("name", self.name).with("show_changes", false);
        let args = match contents {
            Some(contents) => args.with("contents", contents),
            None => args.with("replace", false),
        };
        Ok(Outcome::from_map(cx.call_kind(Kind::State, "file.managed", args)?.to()?))
    }

    /// `examine` is given the file's content, if there is a file. `noun` is what it holds.
    pub fn manage<'f>(
        &self,
        cx: &Ctx,
        noun: &str,
        examine: impl FnOnce(Option<&[u8]>) -> Result<Finding<'f>>,
    ) -> Result<Outcome> {
        let settled = Outcome::success(format!("The {noun} is in the correct state"));
        let (preview, path) =
            (self.run(&cx.scoped(|scope| scope.test = true), None)?, Path::new(self.name));
        if preview.failed() {
            return Ok(self.with_run(
                cx,
                Outcome::failure("Problem while testing file.managed changes, see its output"),
                preview,
            ));
        }
        if !path.exists() && !self.switch("create") {
            return Ok(self.with_run(cx, settled, preview));
        }
        let is_there = path.is_file() && (self.switch("follow_symlinks") || !path.is_symlink());
        let finding = examine(is_there.then(|| host::file::read(path)).transpose()?.as_deref())?;
        let verb = if finding.replaces { "recreated" } else { "created" };
        let (outcome, run) = if finding.changes.is_empty() {
            (settled, if preview.changed() { self.run(cx, None)? } else { preview })
        } else if cx.scope.test {
            (
                Outcome::pending(format!("The {noun} would have been {verb}"))
                    .with_changes(finding.changes),
                preview,
            )
        } else {
            let contents = match (finding.make)()? {
                Encoded::Text(text) => text.into(),
                Encoded::Binary(bytes) => Value::bytes(bytes),
            };
            let done = Outcome::success(format!("The {noun} has been {verb}"))
                .with_changes(finding.changes);
            (done, self.run(cx, Some(contents))?)
        };
        let action = if finding.replaces { "update" } else { "create" };
        let failure =
            || Outcome::failure(format!("Could not {action} file, see file.managed output"));
        Ok(self.with_run(cx, if run.failed() { failure() } else { outcome }, run))
    }

    /// One that is on unless it is switched off.
    fn switch(&self, name: &str) -> bool {
        self.arguments.get(name).is_none_or(Value::is_truthy)
    }

    /// As in Salt, the run of `file.managed` is reported as a state of its own.
    fn with_run(&self, cx: &Ctx, outcome: Outcome, run: Outcome) -> Outcome {
        let id = cx.scope.state.as_ref().and_then(|state| state.low().get("__id__").cloned());
        let mut run = run.into_map(self.name.into());
        run.insert(
            "low",
            map! { "name" => self.name, "state" => "file", "__id__" => id, "fun" => "managed" },
        );
        outcome.with_extra("sub_state_run", list![run])
    }
}

/// The entries whose condition holds.
pub fn changes<const N: usize>(entries: [(bool, &str, Value); N]) -> Map {
    entries.into_iter().filter(|entry| entry.0).map(|(_, name, value)| (name, value)).collect()
}

/// What is reported of a file that is missing, or that holds something else.
pub fn anew(name: &str, content: Option<&[u8]>) -> Map {
    map! { if content.is_some() { "replaced" } else { "created" } => name }
}

/// Whether the thing itself can stay, and only its encoding or company changes.
pub fn only(changes: &Map, superficial: &[&str]) -> bool {
    changes.keys().all(|name| superficial.iter().any(|it| name == it))
}
