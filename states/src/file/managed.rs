//! `file.managed`.

use api::{Args, Context, Plan, Probe, Result, State, bail};
use host::file::label::Label;
use host::file::{Content, FilePath, Mode, Permissions};
use value::{Map, Value, map};

use super::accumulated::Accumulators;
use super::args::{Ownership, Switchable, Variables, WantedMode, warn_of_unused};
use super::inline::{Inline, TextEncoding};
use super::origin::{Lease, Origin, Verification};
use super::placement::{Placement, Present, Provenance, Writing, plan_permissions};
use super::with_warning;

/// Keeps a file's content, owner and mode as given. Other arguments become template variables.
#[derive(Args)]
#[args(state = "file.managed", inert("env"))]
pub struct Managed {
    /// The file's absolute path.
    name: FilePath,
    /// A `salt://` URL, a local path or an HTTP(S) URL. From a list, the first that exists.
    #[default]
    source: Value,
    #[flatten]
    verification: Verification,
    /// Whether a download stays in the cache.
    #[default(true)]
    keep_source: bool,
    #[flatten]
    ownership: Ownership,
    /// The mode in octal, or `keep` for the source's.
    mode: Option<WantedMode>,
    /// The file's attributes, in the letters of `chattr`.
    attrs: Option<String>,
    /// Parts of its SELinux label: `seuser`, `serole`, `setype` and `serange`.
    selinux: Option<Label>,
    /// The engine to render the content with, such as `jinja`.
    #[default]
    template: Switchable,
    #[flatten]
    variables: Variables,
    /// Makes missing folders above the file.
    makedirs: bool,
    /// Their mode. Without it, `mode` with search permission added.
    dir_mode: Option<Mode>,
    /// Whether an existing file's content is replaced.
    #[default(true)]
    replace: bool,
    /// Whether a missing file is created.
    #[default(true)]
    create: bool,
    #[flatten]
    inline: Inline,
    #[flatten]
    encoding: TextEncoding,
    #[flatten]
    writing: Writing,
    #[keywords]
    extra: Map,
}

impl State for Managed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if self.template.get().is_none() {
            warn_of_unused("file.managed", &self.extra);
        }
        let plan = self.decide(cx)?;
        Ok(match self.extra.contains_key("file_mode") {
            true => with_warning(
                plan,
                "The 'file_mode' argument will be ignored.  Please use 'mode' instead to set file \
                 permissions.",
            ),
            false => plan,
        })
    }
}

impl Managed {
    fn decide(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = self.name.as_str();
        self.check_arguments()?;
        let inline = self.inline.content(cx, self.template.get(), &self.variables)?;
        if !self.create && !self.name.is_file() {
            return Ok(Plan::satisfied(format!(
                "File {name} is not present and is not set for creation"
            )));
        }
        let permissions = self.permissions(cx)?;
        let present = Present::at(self.name.absolute()?, self.writing.follow_symlinks)?;
        if present.is_folder() {
            bail!("Specified target {name} is a directory");
        }
        if present.status.is_some()
            && !(self.replace && (inline.is_some() || self.source.is_truthy()))
        {
            return plan_permissions(cx, name, present, permissions);
        }
        let (content, provenance) = match inline {
            Some(content) => (self.encoding.apply(content)?, Provenance::Inline),
            None if self.source.is_truthy() => {
                return self.plan_from_source(cx, present, permissions);
            }
            None => (Content::Bytes(Vec::new()), Provenance::Nothing),
        };
        self.placement(present, content, provenance, permissions).plan(cx)
    }

    fn plan_from_source(
        &self,
        cx: &Probe,
        present: Present,
        mut permissions: Permissions,
    ) -> Result<Plan<'_>> {
        let (name, engine, failed) =
            (self.name.as_str(), self.template.get(), || "Unable to manage file");
        let origin = Origin::choose(cx, &self.source, &self.verification, name).context(failed)?;
        if engine.is_none() && origin.is_known_to_be_in(&present.path)? {
            return plan_permissions(cx, name, present, permissions);
        }
        let content = origin.content(cx, engine, || self.template_variables(cx, &origin.url));
        let content = self.encoding.apply(content.context(failed)?)?;
        if self.mode == Some(WantedMode::Keep) {
            permissions.mode = origin.mode(cx)?;
        }
        let placement = self.placement(present, content, Provenance::Source, permissions);
        Placement { _lease: origin.into_lease(cx, self.keep_source), ..placement }.plan(cx)
    }

    fn placement(
        &self,
        present: Present,
        content: Content,
        provenance: Provenance,
        permissions: Permissions,
    ) -> Placement<'_> {
        let dir_mode = self.dir_mode.or(permissions.mode.map(Mode::for_folders));
        let parents = self.makedirs.then(|| permissions.with_mode(dir_mode));
        let (name, writing) = (self.name.to_string(), &self.writing);
        Placement {
            name,
            present,
            content,
            provenance,
            permissions,
            parents,
            writing,
            _lease: Lease::default(),
        }
    }

    fn check_arguments(&self) -> Result<()> {
        let others = "in combination with 'contents', 'contents_pillar', or 'contents_grains'";
        if self.name.as_str().is_empty() {
            bail!("Destination file name is required");
        }
        if self.inline.is_given() && self.source.is_truthy() {
            bail!("'source' cannot be used {others}");
        }
        if self.inline.is_given() && self.mode == Some(WantedMode::Keep) {
            bail!("Mode preservation cannot be used {others}");
        }
        Ok(())
    }

    fn permissions(&self, cx: &Probe) -> Result<Permissions> {
        Ok(Permissions {
            mode: self.mode.and_then(WantedMode::given),
            flags: self.attrs.clone(),
            label: self.selinux.clone().filter(|label| *label != Label::default()),
            ..self.ownership.permissions(cx)?
        })
    }

    fn template_variables(&self, cx: &Probe, source: &str) -> Map {
        let mut supplied = file_variables(self.name.as_str(), source, &self.ownership, self.mode);
        supplied.insert("attrs", self.attrs.clone());
        supplied.extend(&self.extra);
        let mut variables = self.variables.over(supplied);
        variables
            .extend(Accumulators::of_file(cx, self.name.as_str()).map(|it| ("accumulator", it)));
        variables
    }
}

/// What a file's template is told about the file.
pub fn file_variables(
    name: &str,
    source: &str,
    ownership: &Ownership,
    mode: Option<WantedMode>,
) -> Map {
    map! {
        "name" => name,
        "source" => source,
        "user" => ownership.user(),
        "group" => &ownership.group,
        "mode" => mode.and_then(WantedMode::given),
        "attrs" => (),
    }
}
