//! Compound expressions, and the node groups that are written in them.

use std::iter::Peekable;

use value::Value;

use crate::data::Comparison;
use crate::target::Node;
use crate::{Error, Options};

const OPERATORS: [&str; 5] = ["and", "or", "not", "(", ")"];
/// For brackets, `not` and node groups together; a group that includes itself ends here too.
const MAX_DEPTH: usize = 64;

/// `pillar` says how `I@` compares. `J@` is exact too when that is.
pub fn parse(target: &Value, options: &Options, pillar: Comparison) -> Result<Node, Error> {
    Scope { options, pillar, depth: 0 }.expression(&words(target)?)
}

pub fn nodegroup(name: &str, options: &Options) -> Result<Node, Error> {
    Scope { options, pillar: Comparison::Glob, depth: 0 }.nodegroup(name)
}

/// The target and its type in the form that is sent to minions, which know no node groups.
pub fn without_nodegroups<'a>(
    target: &Value,
    kind: &'a str,
    options: &Options,
) -> Result<(Value, &'a str), Error> {
    let written = match kind {
        "nodegroup" => members(&target.to_string(), options)?,
        "compound" => words(target)?,
        _ => return Ok((target.clone(), kind)),
    };
    let mut words = Vec::new();
    Scope { options, pillar: Comparison::Glob, depth: 0 }.spell_out(written, &mut words)?;
    let has_spaces = words.iter().any(|word| word.contains(char::is_whitespace));
    Ok((if has_spaces { words.into() } else { words.join(" ").into() }, "compound"))
}

/// A group as a compound expression. It is written as one, or else as just ids, or else as regular
/// expressions.
fn members(name: &str, options: &Options) -> Result<Vec<String>, Error> {
    let group = options.nodegroups.and_then(|groups| groups.get(name));
    let words = words(group.ok_or_else(|| Error::UnknownNodegroup(name.into()))?)?;
    let is_compound = |word: &String| {
        OPERATORS.contains(&word.as_str()) || word.contains('*') || split_prefix(word).is_some()
    };
    Ok(if words.iter().any(is_compound) {
        words
    } else if words.iter().any(|word| word.contains(['(', ')', '[', ']', '{', '}', '\\', '?'])) {
        words.iter().flat_map(|word| ["or".into(), format!("E@{word}")]).skip(1).collect()
    } else if words.is_empty() {
        vec!["not".into(), "*".into()]
    } else {
        vec![format!("L@{}", words.join(","))]
    })
}

fn words(target: &Value) -> Result<Vec<String>, Error> {
    match target {
        Value::List(words) | Value::Tuple(words) => {
            Ok(words.iter().map(Value::to_string).collect())
        }
        Value::Map(_) | Value::Null => Err(Error::invalid(target, "it is neither text nor a list")),
        _ => Ok(target.to_string().split_whitespace().map(String::from).collect()),
    }
}

/// The letter, the delimiter and the pattern of a word such as `G@os:Debian` or `I|@a|b`.
fn split_prefix(word: &str) -> Option<(&str, Option<&str>, &str)> {
    let (letter, rest) =
        word.split_at_checked(1).filter(|(letter, _)| "GPIJLNSERTM".contains(letter))?;
    let (delimiter, after) = rest.split_at(rest.chars().next()?.len_utf8());
    let (delimiter, pattern) = match after.strip_prefix('@') {
        Some(pattern) if "GPIJ".contains(letter) => (Some(delimiter), pattern),
        _ => (None, rest.strip_prefix('@')?),
    };
    (!pattern.is_empty()).then_some((letter, delimiter, pattern))
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    options: &'a Options<'a>,
    pillar: Comparison,
    depth: usize,
}

impl Scope<'_> {
    fn deeper(self, place: &str) -> Result<Self, Error> {
        if self.depth == MAX_DEPTH {
            return Err(Error::invalid(
                place,
                format!("it includes itself, or nests more than {MAX_DEPTH} deep"),
            ));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    fn expression(self, words: &[String]) -> Result<Node, Error> {
        let mut parser = Parser { source: words.join(" "), words: words.iter().peekable() };
        let node = parser.any(self)?;
        match parser.words.next() {
            Some(word) => Err(parser.error(format!("expected 'and' or 'or' before '{word}'"))),
            None => Ok(node),
        }
    }

    fn nodegroup(self, name: &str) -> Result<Node, Error> {
        self.deeper(&format!("N@{name}"))?.expression(&members(name, self.options)?)
    }

    /// The words, with those of each node group in brackets in its place.
    fn spell_out(self, words: Vec<String>, out: &mut Vec<String>) -> Result<(), Error> {
        for word in words {
            let Some(("N", _, name)) = split_prefix(&word) else {
                out.push(word);
                continue;
            };
            out.push("(".into());
            self.deeper(&word)?.spell_out(members(name, self.options)?, out)?;
            out.push(")".into());
        }
        Ok(())
    }

    fn term(self, word: &str) -> Result<Node, Error> {
        let Some((letter, delimiter, pattern)) = split_prefix(word) else {
            return Ok(Node::Glob(word.into()));
        };
        let kind = match letter {
            "N" => return self.nodegroup(pattern),
            "E" => return Node::simple(pattern, "pcre", None),
            "G" => "grain",
            "P" => "grain_pcre",
            "I" | "J" if self.pillar == Comparison::Exact => "pillar_exact",
            "I" => "pillar",
            "J" => "pillar_pcre",
            "L" => "list",
            "S" => "ipcidr",
            _ => return Err(Error::UnknownType(format!("{letter}@"))),
        };
        // As in Salt, a malformed term matches nothing and the rest of the expression still counts.
        Ok(Node::simple(pattern, kind, delimiter).unwrap_or_else(|error| {
            tracing::error!("{error}");
            Node::Any(Vec::new())
        }))
    }
}

struct Parser<'a> {
    source: String,
    words: Peekable<std::slice::Iter<'a, String>>,
}

impl Parser<'_> {
    fn error(&self, problem: impl ToString) -> Error {
        Error::invalid(&self.source, problem)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.words.next_if(|word| *word == wanted).is_some()
    }

    fn any(&mut self, scope: Scope) -> Result<Node, Error> {
        let mut nodes = vec![self.all(scope)?];
        while self.eat("or") {
            nodes.push(self.all(scope)?);
        }
        Ok(if nodes.len() == 1 { nodes.remove(0) } else { Node::Any(nodes) })
    }

    /// `a not b` means `a and not b`.
    fn all(&mut self, scope: Scope) -> Result<Node, Error> {
        let mut nodes = vec![self.operand(scope)?];
        while self.eat("and") || self.words.peek().is_some_and(|word| *word == "not") {
            nodes.push(self.operand(scope)?);
        }
        Ok(if nodes.len() == 1 { nodes.remove(0) } else { Node::All(nodes) })
    }

    fn operand(&mut self, scope: Scope) -> Result<Node, Error> {
        match self.words.next().map(String::as_str) {
            Some("not") => Ok(Node::Not(self.operand(scope.deeper(&self.source)?)?.into())),
            Some("(") => {
                let node = self.any(scope.deeper(&self.source)?)?;
                if self.eat(")") {
                    Ok(node)
                } else {
                    Err(self.error("expected ')', with spaces around it"))
                }
            }
            Some(word @ ("and" | "or" | ")")) => {
                Err(self.error(format!("expected a target before '{word}'")))
            }
            Some(word) => scope.term(word),
            None => Err(self.error("expected a target at the end")),
        }
    }
}
