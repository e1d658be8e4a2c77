//! The labels that the policy gives to files.

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, function};
use host::process::{Command, Output, operand};
use value::{Map, map};

use super::listing;

#[rustfmt::skip]
const FILE_TYPES: [(&str, &str); 8] = [
    ("a", "all files"), ("f", "regular file"), ("d", "directory"), ("c", "character device"),
    ("b", "block device"), ("s", "socket"), ("l", "symbolic link"), ("p", "named pipe"),
];

fn described(code: &str) -> Result<&'static str> {
    let found = FILE_TYPES.iter().find(|it| it.0 == code).map(|it| it.1);
    found.context(|| {
        format!("Invalid file type code '{code}'; expected one of: a, f, d, c, b, s, l, p")
    })
}

fn label(text: &str) -> Map {
    ["sel_user", "sel_role", "sel_type", "sel_level"].into_iter().zip(text.splitn(4, ':')).collect()
}

/// The rule for a pattern. Local rules are listed last, and win.
fn find(listing: &str, pattern: &str, file_type: Option<&str>) -> Option<Map> {
    listing.lines().rev().find_map(|line| {
        let (kind, context) =
            line.strip_prefix(pattern)?.strip_prefix(' ')?.trim().rsplit_once(' ')?;
        let kind = FILE_TYPES.iter().map(|it| it.1).find(|it| *it == kind.trim())?;
        let mut rule = map! { "filespec" => pattern, "filetype" => kind };
        rule.extend(label(context));
        file_type.is_none_or(|it| it == kind).then_some(rule)
    })
}

#[derive(Args)]
pub struct Rule {
    /// A regular expression for paths.
    name: String,
    /// The kind of file, as one of the letters `afdcbslp`.
    filetype: Option<String>,
    /// The label's type.
    sel_type: Option<String>,
    /// The label's user.
    sel_user: Option<String>,
    /// The label's range.
    sel_level: Option<String>,
}

impl Rule {
    fn code(&self) -> &str {
        self.filetype.as_deref().unwrap_or("a")
    }

    fn current(&self, cx: &Probe) -> Result<Option<Map>> {
        Ok(find(&listing(cx, "fcontext")?, &self.name, Some(described(self.code())?)))
    }

    /// The parts that are asked for and that `rule` lacks.
    fn unmet(&self, rule: &Map) -> Map {
        let parts = [
            ("sel_type", &self.sel_type),
            ("sel_user", &self.sel_user),
            ("sel_level", &self.sel_level),
        ];
        let wanted = parts.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?)));
        wanted.filter(|(key, value)| rule.get_str(*key) != Some(value)).collect()
    }

    fn semanage(&self, cx: &Ctx, action: &str) -> Result<Output> {
        let labelled = action != "--delete";
        Command::new("semanage")
            .args(["fcontext", action, "--ftype", self.code()])
            .option("--type", self.sel_type.as_ref().filter(|_| labelled))
            .option("--seuser", self.sel_user.as_ref().filter(|_| labelled))
            .option("--range", self.sel_level.as_ref().filter(|_| labelled))
            .arg(operand("file pattern", &self.name)?)
            .run(cx)
    }
}

/// Returns the words for a kind of file's letter.
#[function("selinux.filetype_id_to_string")]
pub fn filetype_id_to_string(
    _cx: &Probe,
    #[default("a")] filetype: String,
) -> Result<&'static str> {
    described(&filetype)
}

/// Returns the rule for a pattern if it has the parts given, or `None`.
#[function("selinux.fcontext_get_policy")]
pub fn fcontext_get_policy(cx: &Probe, #[flatten] rule: Rule) -> Result<Option<Map>> {
    let kind = rule.filetype.as_deref().map(described).transpose()?;
    Ok(find(&listing(cx, "fcontext")?, &rule.name, kind).filter(|it| rule.unmet(it).is_empty()))
}

/// Adds or changes the rule for a pattern, and returns the exit code and output of `semanage`.
#[function("selinux.fcontext_add_policy")]
pub fn fcontext_add_policy(cx: &Ctx, #[flatten] rule: Rule) -> Result<Map> {
    Ok(rule.semanage(cx, if rule.current(cx)?.is_some() { "--modify" } else { "--add" })?.to_map())
}

/// Removes the rule for a pattern, and returns the exit code and output of `semanage`.
#[function("selinux.fcontext_delete_policy")]
pub fn fcontext_delete_policy(cx: &Ctx, #[flatten] rule: Rule) -> Result<Map> {
    Ok(rule.semanage(cx, "--delete")?.to_map())
}

/// Has the policy label the paths that match a pattern.
#[derive(Args)]
#[args(state = "selinux.fcontext_policy_present")]
pub struct Present {
    #[flatten]
    rule: Rule,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (rule, name, kind) = (&self.rule, &self.rule.name, described(self.rule.code())?);
        let sel_type = rule.sel_type.as_ref().context(|| "The argument 'sel_type' is required")?;
        let (action, old, new) = match rule.current(cx)? {
            None => ("--add", map! {}, map! { "filetype" => kind, "sel_type" => sel_type }),
            Some(now) => {
                let new = rule.unmet(&now);
                (
                    "--modify",
                    map! { name => new.keys().map(|key| (key, now.get(key))).collect::<Map>() },
                    new,
                )
            }
        };
        if new.is_empty() {
            return Ok(Plan::satisfied(format!(
                "SELinux policy for \"{name}\" already present with specified filetype \"{kind}\" and sel_type \"{sel_type}\"."
            )));
        }
        let changes = map! { "old" => old, "new" => map! { name => new } };
        Ok(Plan::change(Outcome::pending("").with_changes(changes.clone()), move |cx| {
            rule.semanage(cx, action)?.check().context(|| "Error adding new rule")?;
            Ok(Outcome::success("").with_changes(changes))
        }))
    }
}

/// Removes the policy's rule for a pattern.
#[derive(Args)]
#[args(state = "selinux.fcontext_policy_absent")]
pub struct Absent {
    #[flatten]
    rule: Rule,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (rule, name) = (&self.rule, &self.rule.name);
        let Some(now) = rule.current(cx)?.filter(|it| rule.unmet(it).is_empty()) else {
            let (kind, sel_type) = (rule.code(), rule.sel_type.as_deref().unwrap_or("None"));
            return Ok(Plan::satisfied(format!(
                "SELinux policy for \"{name}\" already absent with specified filetype \"{kind}\" and sel_type \"{sel_type}\"."
            )));
        };
        let changes = map! { "old" => map! { name => now }, "new" => map! {} };
        Ok(Plan::change(Outcome::pending("").with_changes(changes.clone()), move |cx| {
            rule.semanage(cx, "--delete")?.check().context(|| "Error removing policy")?;
            Ok(Outcome::success("").with_changes(changes))
        }))
    }
}

/// Gives files the labels that the policy has for them.
#[derive(Args)]
#[args(state = "selinux.fcontext_policy_applied")]
pub struct Applied {
    /// A path.
    name: String,
    /// Takes in what is under it.
    recursive: bool,
}

impl Applied {
    fn restorecon(&self, flag: &str) -> Result<Command> {
        Ok(Command::new("restorecon")
            .args(["-v", flag])
            .flag("-R", self.recursive)
            .arg(operand("path", &self.name)?))
    }

    fn pending(&self, cx: &Probe) -> Result<String> {
        Ok(self.restorecon("-n")?.query(cx)?.check()?.text())
    }
}

/// The parts of each label that `restorecon -v` says it changes, in its newer or older words.
fn relabelled(text: &str) -> Map {
    let entry = |line: &str| {
        let newer = || {
            let (rest, new) = line
                .strip_prefix("Would relabel ")
                .or(line.strip_prefix("Relabeled "))?
                .rsplit_once(" to ")?;
            Some((rest.rsplit_once(" from ")?, new))
        };
        let older = || {
            let (rest, new) = line.strip_prefix("restorecon reset ")?.rsplit_once("->")?;
            Some((rest.rsplit_once(" context ")?, new))
        };
        let ((path, old), new) = newer().or_else(older)?;
        let (old, new) = (label(old), label(new));
        let unlike = |these: &Map, those: &Map| -> Map {
            these.iter().filter(|(key, it)| those.get(*key) != Some(*it)).collect()
        };
        Some((path.to_owned(), map! { "old" => unlike(&old, &new), "new" => unlike(&new, &old) }))
    };
    text.lines().filter_map(entry).collect()
}

impl State for Applied {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        // In a dry run, an earlier state may be about to create the path.
        let pending = host::survey::found(cx, self.pending(cx).map(Some))?;
        let changes = relabelled(pending.as_deref().unwrap_or_default());
        if pending.is_some() && changes.is_empty() {
            return Ok(Plan::satisfied(format!(
                "SElinux policies are already applied for filespec \"{}\"",
                self.name
            )));
        }
        Ok(Plan::change(Outcome::pending("").with_changes(changes), |cx| {
            Ok(Outcome::success("")
                .with_changes(relabelled(&self.restorecon("-F")?.run(cx)?.check()?.text())))
        }))
    }
}

/// Returns what `restorecon` would change, which is empty if the labels are right.
#[function("selinux.fcontext_policy_is_applied")]
pub fn fcontext_policy_is_applied(cx: &Probe, #[flatten] files: Applied) -> Result<String> {
    files.pending(cx)
}

/// Gives files the policy's labels, and returns the output of `restorecon` with the changes.
#[function("selinux.fcontext_apply_policy")]
pub fn fcontext_apply_policy(cx: &Ctx, #[flatten] files: Applied) -> Result<Map> {
    let output = files.restorecon("-F")?.run(cx)?;
    let mut report = output.to_map();
    report.insert("changes", relabelled(&output.text()));
    Ok(report)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_rule_for_the_whole_pattern_wins() {
        let listing = "/srv(/.*)?   all files   system_u:object_r:var_t:s0 \n\
            /srv   directory   <<None>>\n\
            /srv(/.*)?   all files   system_u:object_r:web_t:s0:c1 \n";
        let rule = find(listing, "/srv(/.*)?", Some("all files")).unwrap();
        assert_eq!(
            (rule.get_str("sel_type"), rule.get_str("sel_level")),
            (Some("web_t"), Some("s0:c1"))
        );
        assert_eq!(find(listing, "/srv", Some("all files")), None);
    }

    #[test]
    fn only_the_parts_that_differ_are_reported() {
        let change =
            map! { "old" => map! { "sel_type" => "a_t" }, "new" => map! { "sel_type" => "b_t" } };
        for line in [
            "Would relabel /x to y from u:r:a_t:s0 to u:r:b_t:s0",
            "restorecon reset /x to y context u:r:a_t:s0->u:r:b_t:s0",
        ] {
            assert_eq!(relabelled(line), map! { "/x to y" => &change });
        }
    }
}
