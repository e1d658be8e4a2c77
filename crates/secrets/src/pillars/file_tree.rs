//! `file_tree`: pillar from the files in a folder for each minion and node group.

use std::fs;
use std::path::{Path, PathBuf};

use api::{Args, Context, Module, Probe, Result, Template, bail, function};
use target::{Options, Target};
use value::{Map, OneOrMany, Value, merge};

use super::Subject;

pub const MODULE: Module = Module::new("file_tree", &[FROM_FILES]);

/// A link can make a folder its own descendant.
const DEEPEST: usize = 32;

#[derive(Args)]
#[args(unsupported("renderer_blacklist", "renderer_whitelist"), inert("debug"))]
struct Tree {
    /// It holds `hosts/ID` and `nodegroups/NAME`. A relative one is in the roots of `pillarenv`.
    root_dir: PathBuf,
    /// Whether links to folders are followed.
    follow_dir_links: bool,
    /// Whether a file keeps its last line break: `True`, or the globs of those that do.
    #[default(false)]
    keep_newline: Value,
    /// With `template`, the pipe for files that name none.
    render_default: Option<String>,
    /// Whether the files are rendered.
    template: bool,
}

/// Gives each file as a key with its content, and each folder as a dictionary.
#[function("file_tree.ext_pillar")]
fn from_files(cx: &Probe, #[flatten] subject: Subject, #[flatten] tree: Tree) -> Result<Map> {
    let mut pillar = Map::new();
    for root in tree.roots(cx)? {
        let groups = nodegroups(cx, &root.join("nodegroups"))?;
        let folders = groups.into_iter().chain([root.join("hosts").join(&subject.minion_id)]);
        for folder in folders.filter(|folder| folder.is_dir()) {
            merge::update_map(&mut pillar, &tree.folder(cx, &folder, Path::new(""))?, false);
        }
    }
    cx.note_secret("file_tree", &Value::from(&pillar));
    Ok(pillar)
}

/// The folders of the node groups that the minion is in by its id.
fn nodegroups(cx: &Probe, parent: &Path) -> Result<Vec<PathBuf>> {
    let (settings, mut folders) = (&cx.config().common, Vec::new());
    let options = Options { delimiter: None, nodegroups: Some(&settings.nodegroups) };
    for name in settings.nodegroups.keys().filter(|name| parent.join(name.to_string()).is_dir()) {
        let Some(is_member) = Target::parse(name, "nodegroup", &options)?.by_id(&settings.id)
        else {
            bail!("the node group '{name}' goes by grains or pillar, which a minion can choose");
        };
        folders.extend(is_member.then(|| parent.join(name.to_string())));
    }
    Ok(folders)
}

impl Tree {
    fn roots(&self, cx: &Probe) -> Result<Vec<PathBuf>> {
        let settings = &cx.config().pillar;
        let mut roots = vec![self.root_dir.clone()];
        if self.root_dir.is_relative() {
            let name = settings.pillarenv.as_ref();
            let name = name.context(|| "root_dir is relative but pillarenv is not set")?;
            let listed = settings.pillar_roots.0.iter().filter(|(env, _)| env == name);
            roots = listed.flat_map(|it| &it.1).map(|root| root.join(&self.root_dir)).collect();
        }
        roots.retain(|root| root.is_dir());
        if roots.is_empty() {
            bail!("root_dir {} does not exist or is not a directory", self.root_dir.display());
        }
        Ok(roots)
    }

    fn folder(&self, cx: &Probe, top: &Path, relative: &Path) -> Result<Map> {
        let (folder, mut data) = (top.join(relative), Map::new());
        if relative.components().count() > DEEPEST {
            bail!("{} is more than {DEEPEST} folders deep", folder.display());
        }
        for entry in fs::read_dir(&folder).context(|| folder.display())? {
            let entry = entry?;
            let (path, relative) = (entry.path(), relative.join(entry.file_name()));
            let value = match path.is_dir() {
                true if path.is_symlink() && !self.follow_dir_links => Map::new().into(),
                true => self.folder(cx, top, &relative)?.into(),
                false => self.file(cx, &path, &relative).context(|| path.display())?,
            };
            data.insert(entry.file_name().to_string_lossy().as_ref(), value);
        }
        data.sort_keys();
        Ok(data)
    }

    fn file(&self, cx: &Probe, path: &Path, relative: &Path) -> Result<Value> {
        if !path.is_file() {
            bail!("not a regular file");
        }
        let (mut bytes, name) = (fs::read(path)?, relative.to_string_lossy());
        if !self.keeps_newline(&name)? {
            bytes.pop_if(|last| *last == b'\n');
        }
        if !self.template {
            return Ok(Value::text_or_bytes(&bytes));
        }
        let template =
            Template { source: &bytes, name: &name, saltenv: "base", ..Template::default() };
        let pipe = self.render_default.as_ref().unwrap_or(&cx.config().render.renderer);
        Ok(cx.render_data(pipe, &template)?.value)
    }

    fn keeps_newline(&self, name: &str) -> Result<bool> {
        if let Some(all) = self.keep_newline.as_bool() {
            return Ok(all);
        }
        let globs: OneOrMany<String> = self.keep_newline.to().context(|| "keep_newline")?;
        Ok(globs.iter().any(|glob| pattern::glob::matches(glob.trim_start_matches("./"), name)))
    }
}
