//! The file of host names, `/etc/hosts`.

use std::path::Path;

use api::{Ctx, Probe, Result, bail};

use crate::file::TextFile;

/// All that the file says about one address.
#[derive(Clone, Default)]
pub struct Host {
    pub address: String,
    pub names: Vec<String>,
    pub comment: Option<String>,
}

pub struct Hosts {
    file: TextFile,
    /// Without their line ends.
    lines: Vec<String>,
}

impl Hosts {
    pub fn read(cx: &Probe) -> Result<Self> {
        let file = TextFile::read_or_empty(Path::new(
            cx.config().given().get_str("hosts.file").unwrap_or("/etc/hosts"),
        ))?;
        Ok(Self { lines: file.text().lines().map(Into::into).collect(), file })
    }

    pub fn save(&self, cx: &Ctx) -> Result<()> {
        if self.file.text().lines().eq(&self.lines) {
            return Ok(());
        }
        self.file.save(
            cx,
            &self.lines.iter().flat_map(|line| [line, self.file.line_end()]).collect::<String>(),
        )
    }

    /// One for each line.
    pub fn all(&self) -> impl Iterator<Item = Host> {
        self.lines.iter().filter_map(|line| Host::parse(line))
    }

    pub fn get(&self, address: &str) -> Host {
        let lines = self.all().filter(|host| host.address == address);
        lines.fold(Host { address: address.into(), ..Host::default() }, |mut all, line| {
            all.names.extend(line.names);
            Host { comment: line.comment.or(all.comment), ..all }
        })
    }

    pub fn has(&self, address: &str, name: &str) -> bool {
        self.get(address).names.iter().any(|it| it == name)
    }

    pub fn add(&mut self, address: &str, name: &str) -> Result<()> {
        if self.has(address, name) {
            return Ok(());
        }
        let mut host = self.get(address);
        host.names.push(name.into());
        self.set(&host).map(|()| self.align())
    }

    pub fn set_comment(&mut self, address: &str, comment: &str) -> Result<()> {
        self.set(&Host { comment: Some(comment.into()), ..self.get(address) })
            .map(|()| self.align())
    }

    /// Makes this the address's only line. Without names it has none.
    pub fn set(&mut self, host: &Host) -> Result<()> {
        if host.address.split('%').next().is_none_or(|it| it.parse::<std::net::IpAddr>().is_err()) {
            bail!("Invalid IP Address for {} ({})", host.names.join(" "), host.address);
        }
        if host.line().contains(['\n', '\r']) || host.names.iter().any(|name| name.contains('#')) {
            bail!(
                "The names and comment of {} cannot hold a line break, nor its names a '#'",
                host.address
            );
        }
        let is_its = |line: &String| Host::parse(line).is_some_and(|it| it.address == host.address);
        let at = self.lines.iter().position(is_its).unwrap_or(self.lines.len());
        self.lines.retain(|line| !is_its(line));
        self.lines.splice(at..at, (!host.names.is_empty()).then(|| host.line()));
        Ok(())
    }

    pub fn remove(&mut self, address: &str, name: &str) {
        self.lines.retain_mut(|line| {
            let Some(host) = Host::parse(line).filter(|it| it.address == address) else {
                return true;
            };
            let names: String =
                host.names.iter().filter(|it| *it != name).flat_map(|it| [it, " "]).collect();
            *line = format!(
                "{address}\t\t{names}{}",
                host.comment.map(|it| format!("# {it}")).unwrap_or_default()
            );
            !names.is_empty()
        });
    }

    /// Adding to the file lays all of it out afresh, as Salt does.
    fn align(&mut self) {
        self.lines.retain(|line| !line.trim().is_empty());
        self.lines
            .iter_mut()
            .for_each(|line| *line = Host::parse(line).map_or(line.trim().into(), |it| it.line()));
    }
}

impl Host {
    fn parse(line: &str) -> Option<Self> {
        let (entry, comment) = line
            .split_once('#')
            .map_or((line, None), |(entry, it)| (entry, Some(it.trim().into())));
        let mut words = entry.split_whitespace().map(String::from);
        Some(Self { address: words.next()?, names: words.collect(), comment })
    }

    fn line(&self) -> String {
        let comment = self.comment.as_ref().map(|it| format!("\t\t# {it}")).unwrap_or_default();
        format!("{}\t\t{}{comment}", self.address, self.names.join(" "))
    }
}
