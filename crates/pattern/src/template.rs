//! Python's replacement syntax: `\1`, `\g<name>`, `\n`. A `$` means nothing.

use crate::translate::control_escape;
use crate::{Error, Match, Regex};

/// A parsed replacement.
#[derive(Debug, Clone)]
pub struct Template(Vec<Part>);

#[derive(Debug, Clone)]
enum Part {
    Text(String),
    Group(usize),
}

impl Template {
    pub fn new(regex: &Regex, replacement: &str) -> Result<Self, Error> {
        let (mut parts, mut rest) = (Vec::new(), replacement);
        while let Some((text, escaped)) = rest.split_once('\\') {
            let (part, length) = escape(regex, escaped).map_err(Error::Replacement)?;
            parts.extend([Part::Text(text.into()), part]);
            rest = &escaped[length..];
        }
        parts.push(Part::Text(rest.into()));
        Ok(Self(parts))
    }

    pub fn expand(&self, found: &Match) -> String {
        let text = self.0.iter().map(|part| match part {
            Part::Text(text) => text,
            Part::Group(number) => found.group(*number).unwrap_or_default(),
        });
        text.collect()
    }
}

/// What the text after a backslash starts with, and its length.
fn escape(regex: &Regex, text: &str) -> Result<(Part, usize), String> {
    let group = |name: &str| match name.parse() {
        Ok(number) if number <= regex.group_count() => Ok(Part::Group(number)),
        Ok(number) => Err(format!("invalid group reference {number}")),
        Err(_) => {
            regex.group_named(name).map(Part::Group).ok_or(format!("unknown group name '{name}'"))
        }
    };
    let digits = |radix, most| text.chars().take(most).take_while(|c| c.is_digit(radix)).count();
    let first = text.chars().next().ok_or("bad escape (end of pattern)")?;
    Ok(match first {
        'g' => {
            let name = text.strip_prefix("g<").ok_or("missing <")?;
            let (name, _) = name.split_once('>').ok_or("missing >, unterminated name")?;
            (group(name)?, name.len() + 3)
        }
        '0'..='7' if first == '0' || digits(8, 3) == 3 => {
            let code = u8::from_str_radix(&text[..digits(8, 3)], 8);
            let code = code.or(Err("octal escape value outside of range 0-0o377"))?;
            (Part::Text(char::from(code).into()), digits(8, 3))
        }
        '1'..='9' => (group(&text[..digits(10, 2)])?, digits(10, 2)),
        '\\' => (Part::Text("\\".into()), 1),
        _ => match control_escape(first) {
            Some(control) => (Part::Text(control.into()), 1),
            None if first.is_ascii_alphabetic() => return Err(format!("bad escape \\{first}")),
            None => (Part::Text("\\".into()), 0),
        },
    })
}
