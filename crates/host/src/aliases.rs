//! The file of mail aliases, `/etc/aliases`.

use std::path::Path;

use api::{Ctx, Probe, Result, bail};

use crate::file::TextFile;
use crate::process::{Command, which};

pub struct Aliases(TextFile);

impl Aliases {
    pub fn read(cx: &Probe) -> Result<Self> {
        TextFile::read_or_empty(Path::new(
            cx.config().given().get_str("aliases.file").unwrap_or("/etc/aliases"),
        ))
        .map(Self)
    }

    /// Each alias with its target.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.text().lines().filter_map(parse)
    }

    pub fn target(&self, alias: &str) -> Option<&str> {
        self.all().filter(|it| it.0 == alias).last().map(|it| it.1)
    }

    /// `None` removes the alias. The mail system is told, if there is one.
    pub fn set(&self, cx: &Ctx, alias: &str, target: Option<&str>) -> Result<()> {
        let mut line = target.map(|target| format!("{alias}: {target}"));
        if alias.is_empty()
            || target == Some("")
            || line.as_ref().is_some_and(|it| it.contains(['\n', '\r']))
        {
            bail!("An alias and its target must each be one line that is not empty");
        }
        let (mut text, mut inside) = (String::new(), false);
        for old in self.0.lines() {
            // Indented lines continue the alias above them.
            inside = parse(old).map_or(inside && old.starts_with([' ', '\t']), |it| it.0 == alias);
            match inside {
                true => text.extend(line.take().map(|line| line + self.0.line_end())),
                false => text.push_str(old),
            }
        }
        self.0.save(cx, &line.map_or(text, |line| self.0.with_lines_appended(&[line])))?;
        which("newaliases").map_or(Ok(()), |program| Command::new(program).run(cx).map(drop))
    }
}

fn parse(line: &str) -> Option<(&str, &str)> {
    let (alias, rest) = line.split_once(':').filter(|_| !line.starts_with(['#', ' ', '\t']))?;
    Some((alias.trim(), rest.split(" #").next()?.trim()))
}
