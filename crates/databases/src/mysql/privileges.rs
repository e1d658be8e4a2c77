//! Lists of privileges, as users write them and as `SHOW GRANTS` prints them.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use api::{Result, bail};

use super::identifier;

const ALL: &str = "ALL PRIVILEGES";

/// Other names for a privilege, each with the one that is compared.
const SYNONYMS: [(&str, &str); 4] = [
    ("ALL", ALL),
    ("BINLOG MONITOR", "REPLICATION CLIENT"),
    ("REPLICA MONITOR", "SLAVE MONITOR"),
    ("REPLICATION REPLICA", "REPLICATION SLAVE"),
];

/// Words that would end the list and so change what a statement means.
const RESERVED: [&str; 4] = ["ON", "TO", "FROM", "IDENTIFIED"];

/// One privilege, on one column if it is limited to some.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Privilege {
    name: String,
    column: Option<String>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Privileges(pub BTreeSet<Privilege>);

impl Privileges {
    /// Reads `select, update (a, b)`.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut all, mut rest) = (BTreeSet::new(), text.trim());
        while !rest.is_empty() {
            let (words, after) = rest.split_at(rest.find([',', '(']).unwrap_or(rest.len()));
            let name = canonical(words)?;
            rest = match after.strip_prefix('(').map(|list| list.split_once(')')) {
                Some(Some((columns, after))) => {
                    let columns =
                        columns.split(',').map(|it| it.trim().trim_matches('`').to_lowercase());
                    all.extend(
                        columns.map(|it| Privilege { name: name.clone(), column: Some(it) }),
                    );
                    after
                }
                Some(None) => bail!("Invalid grant : '{text}'"),
                None => {
                    all.insert(Privilege { name, column: None });
                    after
                }
            };
            rest = rest.trim_start_matches([',', ' ']);
        }
        Ok(Self(all))
    }

    /// Whether holding these means holding `wanted`.
    pub fn cover(&self, wanted: &Privilege) -> bool {
        let has = |name: &str| self.0.contains(&Privilege { name: name.into(), column: None });
        // MySQL 8 spells out a global ALL.
        let spelled_out = ["SUPER", "SHUTDOWN", "CREATE USER", "CREATE TABLESPACE", "FILE", "DROP"];
        let all = has(ALL) || (wanted.name == ALL && spelled_out.into_iter().all(has));
        (all && wanted.name != "GRANT OPTION") || has(&wanted.name) || self.0.contains(wanted)
    }

    pub fn is_all(&self) -> bool {
        self.0.iter().any(|it| it.name == ALL)
    }

    pub fn is_only_usage(&self) -> bool {
        self.0.iter().all(|it| it.name == "USAGE")
    }
}

fn canonical(words: &str) -> Result<String> {
    let upper = words.to_uppercase();
    let words: Vec<_> = upper.split_whitespace().collect();
    let plain = |word: &&str| {
        word.chars().all(|c| c.is_ascii_alphabetic() || c == '_') && !RESERVED.contains(word)
    };
    let name = words.join(" ");
    if words.is_empty() || !words.iter().all(plain) {
        bail!("Invalid grant : '{name}'");
    }
    Ok(SYNONYMS.iter().find(|(other, _)| *other == name).map_or(name, |(_, usual)| (*usual).into()))
}

impl Display for Privileges {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let one = |it: &Privilege| match &it.column {
            Some(column) => format!("{} ({})", it.name, identifier(column)),
            None => it.name.clone(),
        };
        f.write_str(&self.0.iter().map(one).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_normalised_or_refused() {
        let check = |text, expected: &str| {
            let said =
                Privileges::parse(text).map_or_else(|error| error.to_string(), |it| it.to_string());
            assert_eq!(said, expected);
        };
        check("all", "ALL PRIVILEGES");
        check("update (`B`, a),lock  tables", "LOCK TABLES, UPDATE (`a`), UPDATE (`b`)");
        check("all on x to y", "Invalid grant : 'ALL ON X TO Y'");
        check("select; drop user", "Invalid grant : 'SELECT; DROP USER'");
        check("select (a", "Invalid grant : 'select (a'");
    }
}
