//! A parsed target, of any type.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use pattern::{Regex, glob};
use value::{Map, Value, lookup, map};

use crate::data::{Comparison, Query, starts};
use crate::{Minion, compound};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the target type '{0}' is not supported")]
    UnknownType(String),
    #[error("Node group '{0}' is not defined")]
    UnknownNodegroup(String),
    #[error("invalid target '{target}': {problem}")]
    Invalid { target: String, problem: String },
}

impl Error {
    pub(crate) fn invalid(target: impl ToString, problem: impl ToString) -> Self {
        Self::Invalid { target: target.to_string(), problem: problem.to_string() }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Options<'a> {
    /// What separates keys in a grain or pillar target, if not `:`.
    pub delimiter: Option<&'a str>,
    pub nodegroups: Option<&'a Map>,
}

#[derive(Debug, Clone)]
pub struct Target(pub(crate) Node);

#[derive(Debug, Clone)]
pub(crate) enum Node {
    Glob(String),
    Regex(Box<Regex>),
    List(BTreeSet<String>),
    Grain(Query),
    Pillar(Query),
    Network(IpNet),
    Not(Box<Node>),
    All(Vec<Node>),
    Any(Vec<Node>),
}

impl Target {
    /// `kind` is Salt's `tgt_type`. Only `list` and `compound` targets may be lists.
    pub fn parse(target: &Value, kind: &str, options: &Options) -> Result<Self, Error> {
        let node = match (kind, target) {
            ("compound", _) => compound::parse(target, options, Comparison::Glob)?,
            ("compound_pillar_exact", _) => compound::parse(target, options, Comparison::Exact)?,
            ("nodegroup", _) => compound::nodegroup(&target.to_string(), options)?,
            ("list", Value::List(ids) | Value::Tuple(ids)) => {
                Node::List(ids.iter().map(Value::to_string).collect())
            }
            (_, Value::List(_) | Value::Tuple(_) | Value::Map(_) | Value::Null) => {
                return Err(Error::invalid(target, format!("a {kind} target must be text")));
            }
            _ => Node::simple(&target.to_string(), kind, options.delimiter)?,
        };
        Ok(Self(node))
    }

    pub fn matches(&self, minion: &dyn Minion) -> bool {
        self.0.matches(minion)
    }

    /// Whether it matches, if the id settles that whatever the grains and pillar are.
    pub fn by_id(&self, id: &str) -> Option<bool> {
        self.0.by_id(id)
    }

    pub fn needs_grains(&self) -> bool {
        self.0.has(|node| matches!(node, Node::Grain(_) | Node::Network(_)))
    }

    pub fn needs_pillar(&self) -> bool {
        self.0.has(|node| matches!(node, Node::Pillar(_)))
    }

    /// The ids that the target spells out, if that is all that it does.
    pub fn ids(&self) -> Option<Vec<&str>> {
        match &self.0 {
            Node::List(ids) => Some(ids.iter().map(String::as_str).collect()),
            Node::Glob(id) if !glob::has_magic(id) => Some(vec![id]),
            _ => None,
        }
    }
}

impl Node {
    pub(crate) fn simple(text: &str, kind: &str, delimiter: Option<&str>) -> Result<Self, Error> {
        let delimiter = delimiter.unwrap_or(lookup::DELIMITER);
        let query =
            |how| Query::new(text, delimiter, how).map_err(|problem| Error::invalid(text, problem));
        Ok(match kind {
            "glob" => Self::Glob(text.into()),
            "pcre" => {
                Self::Regex(Regex::new(text).map_err(|error| Error::invalid(text, error))?.into())
            }
            "list" => {
                Self::List(text.split(',').filter(|id| !id.is_empty()).map(String::from).collect())
            }
            "grain" => Self::Grain(query(Comparison::Glob)?),
            "grain_pcre" => Self::Grain(query(Comparison::Regex)?),
            "pillar" => Self::Pillar(query(Comparison::Glob)?),
            "pillar_pcre" => Self::Pillar(query(Comparison::Regex)?),
            "pillar_exact" => Self::Pillar(query(Comparison::Exact)?),
            "ipcidr" => Self::Network(
                parse_network(text).filter(|network| network.trunc() == *network).ok_or_else(
                    || Error::invalid(text, "it is neither an IP address nor a network"),
                )?,
            ),
            _ => return Err(Error::UnknownType(kind.into())),
        })
    }

    fn matches(&self, minion: &dyn Minion) -> bool {
        match self {
            Self::Glob(pattern) => glob::matches(pattern, minion.id()),
            Self::Regex(regex) => starts(regex, minion.id()),
            Self::List(ids) => ids.contains(minion.id()),
            Self::Grain(query) => match query.first_key() {
                Some(name) => minion
                    .grain(name)
                    .is_some_and(|grain| query.matches(&map! { name => grain }.into())),
                None => query.matches(&minion.grains().into()),
            },
            Self::Pillar(query) => query.matches(&minion.pillar().into()),
            Self::Network(network) => {
                let grain = minion
                    .grain(if network.addr().is_ipv4() { "ipv4" } else { "ipv6" })
                    .unwrap_or_default();
                let addresses = grain.as_list().unwrap_or(std::slice::from_ref(&grain));
                addresses
                    .iter()
                    .filter_map(|address| address.as_str()?.parse::<IpAddr>().ok())
                    .any(|address| network.contains(&address))
            }
            Self::Not(node) => !node.matches(minion),
            Self::All(nodes) => nodes.iter().all(|node| node.matches(minion)),
            Self::Any(nodes) => nodes.iter().any(|node| node.matches(minion)),
        }
    }

    fn by_id(&self, id: &str) -> Option<bool> {
        let settled_by = |nodes: &[Self], decisive: bool| {
            let verdicts: Vec<_> = nodes.iter().map(|node| node.by_id(id)).collect();
            match verdicts.contains(&Some(decisive)) {
                true => Some(decisive),
                false => (!verdicts.contains(&None)).then_some(!decisive),
            }
        };
        match self {
            Self::Glob(pattern) => Some(glob::matches(pattern, id)),
            Self::Regex(regex) => Some(starts(regex, id)),
            Self::List(ids) => Some(ids.contains(id)),
            Self::Grain(_) | Self::Pillar(_) | Self::Network(_) => None,
            Self::Not(node) => node.by_id(id).map(|matches| !matches),
            Self::All(nodes) => settled_by(nodes, false),
            Self::Any(nodes) => settled_by(nodes, true),
        }
    }

    fn has(&self, wanted: fn(&Self) -> bool) -> bool {
        match self {
            Self::Not(node) => node.has(wanted),
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().any(|node| node.has(wanted)),
            _ => wanted(self),
        }
    }
}

/// An address, or a network with a prefix length or a mask. Host bits are kept.
pub fn parse_network(text: &str) -> Option<IpNet> {
    let Some((address, size)) = text.split_once('/') else {
        return text.parse::<IpAddr>().ok().map(IpNet::from);
    };
    let length = size.parse().ok().or_else(|| ipnet::ip_mask_to_prefix(size.parse().ok()?).ok())?;
    IpNet::new(address.parse().ok()?, length).ok()
}
