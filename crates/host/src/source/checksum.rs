//! `source_hash`: a digest, `type=digest`, or a file that lists digests.

use std::io::Read;
use std::path::Path;

use api::{Context, Error, Probe, Result, bail};
use digest::HashType;

use super::{Download, Source};
use crate::file::{self, base_name};
use crate::url::{Url, redact};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checksum {
    pub kind: HashType,
    /// In lower case.
    pub hex: String,
}

/// The names that a digest may be listed under, in order of preference.
#[derive(Clone, Copy, Default)]
pub struct HashSearch<'a> {
    pub hash_name: Option<&'a str>,
    pub destination: &'a str,
    pub source: &'a str,
}

impl Checksum {
    pub fn resolve(
        cx: &Probe,
        source_hash: &str,
        search: HashSearch<'_>,
        insecure: bool,
    ) -> Result<Self> {
        if !source_hash.starts_with('/') && Url::parse(source_hash).is_none() {
            return Self::parse(source_hash);
        }
        let how = Download { insecure, ..Download::default() };
        let list = Source::parse(source_hash, cx.saltenv())?.fetch(cx, how)?;
        let list =
            list.context(|| format!("Source hash file {} not found", redact(source_hash)))?;
        let found = search.find(&String::from_utf8_lossy(&file::read(&list)?), None);
        found.context(|| format!("Source hash file {} holds no hash", redact(source_hash)))
    }

    /// A digest, or `type=digest`.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, hex) = text.split_once('=').map_or((None, text), |(a, b)| (Some(a.trim()), b));
        let Some(checksum) = Self::from_hex(hex.trim()) else {
            bail!(
                "Source hash {text} format is invalid. Give an MD5, SHA-1 or SHA-2 digest, \
                 <hash_type>=<digest>, or the path or URL of a file that lists digests."
            );
        };
        let Some(name) = name else { return Ok(checksum) };
        match name.parse::<HashType>() {
            Ok(kind) if kind == checksum.kind => Ok(checksum),
            Ok(_) => bail!(
                "Invalid length ({}) for hash type '{name}': that is the length of {}",
                checksum.hex.len(),
                checksum.kind
            ),
            Err(_) => bail!("Invalid hash type '{name}'. Its length is that of {}", checksum.kind),
        }
    }

    pub fn of_file(kind: HashType, path: &Path) -> Result<Self> {
        Ok(Self { kind, hex: kind.hex_of_file(path).context(file::cannot("read", path))? })
    }

    pub fn matches(&self, path: &Path) -> Result<bool> {
        Ok(Self::of_file(self.kind, path)? == *self)
    }

    /// Fails unless the stream, which comes from `source`, has this digest.
    pub fn verify(&self, stream: impl Read, source: &str) -> Result<()> {
        let (Self { kind, hex }, actual) = (self, self.kind.hex_of_stream(stream)?);
        if actual == *hex {
            return Ok(());
        }
        Err(Error::new(format!(
            "Specified {kind} checksum for {} ({hex}) does not match actual checksum ({actual})",
            redact(source)
        )))
    }

    pub fn verify_file(&self, path: &Path, source: &str) -> Result<()> {
        self.verify(file::open(path)?, source)
    }

    fn from_hex(hex: &str) -> Option<Self> {
        let kind = HashType::from_hex_len(hex.len())?;
        hex.bytes().all(|it| it.is_ascii_hexdigit()).then(|| Self { kind, hex: hex.to_lowercase() })
    }
}

impl HashSearch<'_> {
    /// The digest on the line that best names the file, or else the first one.
    pub fn find(&self, list: &str, kind: Option<HashType>) -> Option<Checksum> {
        let digest = |line: &str| {
            let words = line.split(|it: char| !it.is_ascii_alphanumeric());
            words.filter_map(Checksum::from_hex).find(|it| kind.is_none_or(|kind| kind == it.kind))
        };
        let source = Url::parse(self.source).map_or(self.source, |url| url.path);
        let names = [self.hash_name.unwrap_or(""), base_name(self.destination), base_name(source)];
        let named = names.into_iter().filter(|name| !name.is_empty()).find_map(|name| {
            list.lines().filter(|line| mentions(line.trim(), name)).find_map(digest)
        });
        named.or_else(|| list.lines().find_map(digest))
    }
}

/// As `sha256sum` and BSD's tools write it, or with the name first.
fn mentions(line: &str, name: &str) -> bool {
    line.strip_suffix(name).is_some_and(|rest| rest.ends_with([' ', '\t', '/', '\\', '*']))
        || line.strip_prefix(name).is_some_and(|rest| rest.starts_with([' ', '\t']))
        || line.contains(&format!("({name})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_named_line_of_a_list_wins() {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|digit| digit.repeat(32));
        let list = format!("{a}  first\n{b} *./dist/app.tgz\nlocal {c}\nMD5 (bsd) = {d}\n");
        let find = |hash_name, destination, source| {
            HashSearch { hash_name, destination, source }.find(&list, None).unwrap().hex
        };
        assert_eq!(find(None, "/opt/x", "https://example.org/app.tgz?v=1"), b);
        assert_eq!(find(None, "/opt/local", "https://example.org/app.tgz"), c);
        assert_eq!(find(Some("bsd"), "/opt/local", ""), d);
        assert_eq!(find(None, "/opt/x", "https://example.org/pp.tgz"), a);
    }

    #[test]
    fn a_digest_must_fit_its_type() {
        let hex = "A".repeat(40);
        assert_eq!(Checksum::parse(&format!("sha1 = {hex}")).unwrap().hex, "a".repeat(40));
        for wrong in [format!("md5={hex}"), format!("crc={hex}"), "abc".into(), "z".repeat(32)] {
            assert!(Checksum::parse(&wrong).is_err(), "{wrong}");
        }
    }
}
