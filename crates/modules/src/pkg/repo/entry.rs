//! One of apt's sources, as a line of a `.list` file or as part of a paragraph of a `.sources` file.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use value::{Map, list, map};

use crate::pkg::apt::Stanza;

/// The options that a paragraph names differently.
const FIELDS: [(&str, &str); 3] =
    [("arch", "Architectures"), ("signed-by", "Signed-By"), ("trusted", "Trusted")];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Entry {
    pub disabled: bool,
    pub kind: String,
    pub options: Vec<(String, String)>,
    pub uri: String,
    pub suite: String,
    pub components: Vec<String>,
    pub comment: String,
}

impl Entry {
    /// A line that is commented out is a disabled entry.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        let uncommented = line.strip_prefix('#');
        let line = uncommented.unwrap_or(line);
        let (line, comment) = line.split_once('#').unwrap_or((line, ""));
        let (kind, rest) = line.trim().split_once(char::is_whitespace)?;
        let bracketed = rest.trim_start().strip_prefix('[');
        let (options, rest) = bracketed.map_or(Some(("", rest)), |it| it.split_once(']'))?;
        let options = options.split_whitespace().filter_map(|option| option.split_once('='));
        // A `cdrom:[label]/` may have spaces in it.
        let rest = rest.trim_start();
        let label_end = if rest.starts_with("cdrom:") { rest.find(']')? } else { 0 };
        let (uri, rest) = rest.split_at(label_end + rest[label_end..].find(char::is_whitespace)?);
        let mut words = rest.split_whitespace().map(String::from);
        (matches!(kind, "deb" | "deb-src") && uri.contains(':')).then_some(Self {
            disabled: uncommented.is_some(),
            kind: kind.into(),
            options: options.map(|(name, value)| (name.into(), value.into())).collect(),
            uri: uri.into(),
            suite: words.next()?,
            components: words.collect(),
            comment: comment.into(),
        })
    }

    /// A paragraph stands for every combination of its types, URIs and suites.
    pub fn parse_paragraph(text: &str) -> Vec<Self> {
        let stanza = Stanza(text);
        let words = |field| stanza.get(field).split_whitespace().map(String::from);
        let mut common = Self {
            disabled: matches!(stanza.get("Enabled"), "no" | "false"),
            components: words("Components").collect(),
            ..Self::default()
        };
        for (option, field) in FIELDS {
            common.set_option(option, &Vec::from_iter(words(field)).join(","));
        }
        let mut entries = Vec::new();
        for (uri, suite) in
            words("URIs").flat_map(|it| words("Suites").map(move |s| (it.clone(), s)))
        {
            let entry =
                |kind| Self { kind, uri: uri.clone(), suite: suite.clone(), ..common.clone() };
            entries.extend(words("Types").map(entry));
        }
        entries
    }

    /// As a paragraph that keeps whatever else `original` has.
    pub fn paragraph(&self, original: &str) -> String {
        let mut fields = vec![
            ("Types", self.kind.clone()),
            ("URIs", self.uri.clone()),
            ("Suites", self.suite.clone()),
            ("Components", self.components.join(" ")),
        ];
        fields.extend(FIELDS.map(|(option, field)| (field, self.option(option).replace(',', " "))));
        if self.disabled || !Stanza(original).get("Enabled").is_empty() {
            fields.push(("Enabled", if self.disabled { "no" } else { "yes" }.into()));
        }
        let start = format!("{}\n", original.trim_end()).trim_start().to_owned();
        fields.iter().fold(start, |text, (field, value)| with_field(&text, field, value))
    }

    pub fn option(&self, name: &str) -> &str {
        self.options.iter().find(|option| option.0 == name).map_or("", |option| &option.1)
    }

    /// An empty value removes it.
    pub fn set_option(&mut self, name: &str, value: &str) {
        match self.options.iter_mut().find(|option| option.0 == name) {
            Some(option) => option.1 = value.into(),
            None => self.options.push((name.into(), value.into())),
        }
        self.options.retain(|option| !option.1.is_empty());
    }

    pub fn architectures(&self) -> Vec<&str> {
        self.option("arch").split_terminator(',').collect()
    }

    pub fn has_architectures_of(&self, other: &Self) -> bool {
        BTreeSet::from_iter(self.architectures()) == BTreeSet::from_iter(other.architectures())
    }

    /// Whether it is the same archive as `wanted`, with some of its components.
    pub fn overlaps(&self, wanted: &Self) -> bool {
        (&self.kind, &self.suite) == (&wanted.kind, &wanted.suite)
            && self.uri.trim_end_matches('/') == wanted.uri.trim_end_matches('/')
            && (wanted.components.is_empty()
                || wanted.components.iter().any(|it| self.components.contains(it)))
    }

    pub fn describe(&self, file: &str) -> Map {
        map! {
            "file" => file,
            "comps" => self.components.as_slice(),
            "disabled" => self.disabled,
            "enabled" => !self.disabled,
            "dist" => &self.suite,
            "suites" => list![&self.suite],
            "type" => &self.kind,
            "types" => list![&self.kind],
            "uri" => &self.uri,
            "uris" => list![&self.uri],
            "line" => self.to_string(),
            "architectures" => self.architectures(),
            "signedby" => self.option("signed-by"),
        }
    }
}

impl Display for Entry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let options: Vec<_> =
            self.options.iter().map(|(name, it)| format!("{name}={it}")).collect();
        let mut words = Vec::from_iter(self.disabled.then(|| "#".to_owned()));
        words.push(self.kind.clone());
        words.extend((!options.is_empty()).then(|| format!("[{}]", options.join(" "))));
        words.extend([&self.uri, &self.suite].into_iter().chain(&self.components).cloned());
        words.extend((!self.comment.is_empty()).then(|| format!("#{}", self.comment)));
        f.write_str(&words.join(" "))
    }
}

/// An empty value removes the field.
fn with_field(paragraph: &str, field: &str, value: &str) -> String {
    if Stanza(paragraph).get(field) == value {
        return paragraph.into();
    }
    let mut lines: Vec<_> = paragraph.split_inclusive('\n').collect();
    let is_it =
        |line: &&str| line.split(':').next().is_some_and(|it| it.eq_ignore_ascii_case(field));
    let start = lines.iter().position(is_it).unwrap_or(lines.len());
    let more = lines.iter().skip(start + 1).take_while(|line| line.starts_with(' ')).count();
    let new = format!("{field}: {value}\n");
    lines.splice(start..lines.len().min(start + 1 + more), (!value.is_empty()).then_some(&*new));
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_survive_a_round_trip() {
        for line in [
            "deb [arch=amd64,i386 by-hash=no] http://a.test/x stable main contrib #why",
            "# deb-src file:/repo ./",
            "deb cdrom:[Some Disc 1]/ stable main",
        ] {
            assert_eq!(Entry::parse(line).unwrap().to_string(), line);
        }
        for other in ["# deb lines go here", "deb [arch=x http://a.test y", "deb http://a.test"] {
            assert_eq!(Entry::parse(other), None);
        }
    }

    #[test]
    fn a_paragraph_keeps_what_is_not_changed() {
        let text =
            "# note\nTypes: deb\nURIs: file:/r\nSuites: a b\nSigned-By:\n KEY\nComponents: x\n";
        let mut entries = Entry::parse_paragraph(text);
        entries[1].components.push("y".into());
        assert_eq!(entries[1].paragraph(text), text.replace("a b", "b").replace(" x", " x y"));
    }
}
