//! `file.patch`.

use std::path::Path;

use api::{Args, Outcome, Plan, Probe, Result, State, bail};
use host::file::{Content, FilePath, Scratch};
use host::{patch, process};
use value::{Value, map};

use super::args::{Switchable, Variables};
use super::origin::{Origin, Verification};

/// Applies a patch to a file or a folder, if all of it applies and it has not been applied.
#[derive(Args)]
#[args(state = "file.patch", open)]
pub struct Patch {
    /// The absolute path of the file or folder.
    name: FilePath,
    /// The patch's URL or path. From a list, the first that exists.
    source: Value,
    #[flatten]
    verification: Verification,
    /// The engine to render the patch with.
    #[default]
    template: Switchable,
    #[flatten]
    variables: Variables,
    /// Options for the `patch` program.
    #[default("")]
    options: String,
    /// Where to keep the hunks that do not apply.
    reject_file: Option<FilePath>,
    /// How many leading parts to take off the paths in a patch for a folder.
    strip: Option<u32>,
}

impl State for Patch {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, options) = (&self.name, self.options()?);
        if !name.absolute()?.exists() {
            bail!("{name} does not exist");
        }
        let origin = Origin::choose(cx, &self.source, &self.verification, "")?;
        let content = origin.content(cx, self.template.get(), || {
            self.variables.over(map! { "source" => &origin.url })
        })?;
        let (diff, result) = (
            Scratch::new(cx, &content, None, "")?,
            Scratch::new(cx, &Content::Bytes(Vec::new()), None, "")?,
        );
        let attempt = |more: &[&str]| self.command(diff.path(), &options, more).query(cx);
        let trial = attempt(&["-o", &result.path().to_string_lossy()])?;
        if !trial.success() {
            if attempt(&["-R", "-f", "--dry-run"])?.success() {
                return Ok(Plan::satisfied("Patch was already applied"));
            }
            if let (Some(rejects), false) = (&self.reject_file, cx.scope.test) {
                attempt(&[
                    "-o",
                    &result.path().to_string_lossy(),
                    "-r",
                    &rejects.absolute()?.to_string_lossy(),
                ])?;
            }
            bail!("Patch would not apply cleanly, no changes made.\n\n{}", trial.complaint());
        }
        let preview =
            Outcome::pending("The patch would be applied").with_changes(patch::report(&trial));
        Ok(Plan::change(preview, move |cx| {
            let output = self.command(diff.path(), &options, &[]).run(cx)?;
            let comment = if output.success() {
                "Patch successfully applied"
            } else {
                "Failed to apply patch"
            };
            Ok(Outcome::new(Some(output.success()), comment).with_changes(patch::report(&output)))
        }))
    }
}

impl Patch {
    fn options(&self) -> Result<Vec<String>> {
        const OURS: [&str; 6] = ["-N", "--forward", "-r", "--reject-file", "-o", "--output"];
        let mut options = process::split(&self.options)?;
        if let Some(option) =
            options.iter().find(|option| OURS.iter().any(|ours| option.starts_with(ours)))
        {
            bail!("The following CLI options are not allowed: {option}");
        }
        options.splice(
            ..0,
            self.strip.filter(|_| self.name.is_dir()).map(|strip| format!("-p{strip}")),
        );
        Ok(options)
    }

    fn command(&self, diff: &Path, options: &[String], more: &[&str]) -> process::Command {
        let options: Vec<_> =
            options.iter().cloned().chain(more.iter().map(|it| it.to_string())).collect();
        patch::command(&self.name, diff, &options)
    }
}
