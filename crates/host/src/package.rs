//! Which packages and versions a state or function asks for.

use std::cmp::Ordering;

use api::{Error, Result};
use value::{Map, Value};

use crate::arguments::Pairs;

/// A package, with the version or the conditions on it, if any.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wanted {
    pub name: String,
    pub version: Option<String>,
}

impl Wanted {
    /// The packages in `pkgs`, or without any, those that `name` lists between commas.
    pub fn list(name: Option<&str>, version: Option<&str>, pkgs: &Value) -> Result<Vec<Self>> {
        let version = version.filter(|version| !version.is_empty());
        if !pkgs.is_truthy() {
            let names = name.into_iter().flat_map(|names| names.split(','));
            let wanted = |name: &str| Self { name: name.into(), version: version.map(Into::into) };
            return Ok(names.map(wanted).collect());
        }
        let invalid = |error| Error::invocation(format!("Invalidly formatted 'pkgs': {error}"));
        let pkgs = match pkgs.as_str() {
            Some(text) => value::yaml::load(text).map_err(|error| invalid(error.to_string()))?,
            None => pkgs.clone(),
        };
        let items = pkgs.as_list().unwrap_or(std::slice::from_ref(&pkgs));
        let mut all = Map::new();
        for item in items {
            let entries = value::list![item].to::<Pairs>().map_err(|it| invalid(it.to_string()))?;
            for (name, version) in entries.0 {
                if all.insert(&name, &version).is_some_and(|earlier| earlier != version) {
                    return Err(invalid(format!("'{name}' is listed with two versions")));
                }
            }
        }
        let wanted = |(name, version): (Value, Value)| Self {
            name: name.to_string(),
            version: (!version.is_null()).then(|| version.to_string()).filter(|it| !it.is_empty()),
        };
        Ok(all.into_iter().map(wanted).collect())
    }

    /// As an item of `pkgs`.
    pub fn to_value(&self) -> Value {
        value::map! { &self.name => self.version.as_ref() }.into()
    }
}

/// `nginx`, `nginx=1.2` or `nginx>=1.2`.
impl std::fmt::Display for Wanted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.version.as_deref() {
            None => f.write_str(&self.name),
            Some(it) if it.starts_with(['<', '>', '=']) => write!(f, "{}{it}", self.name),
            Some(it) => write!(f, "{}={it}", self.name),
        }
    }
}

/// Conditions that a version must all meet: `1.2`, `1.*` or `>=1.0, <2.0`.
pub struct Requirement<'a> {
    conditions: Vec<(&'static [Ordering], &'a str)>,
    ignore_epoch: Option<bool>,
}

const EQUAL: &[Ordering] = &[Ordering::Equal];
const AT_LEAST: &[Ordering] = &[Ordering::Greater, Ordering::Equal];

/// Longer operators come before those that they start with.
const OPERATORS: [(&str, &[Ordering]); 10] = [
    (">=", AT_LEAST),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<>", &[Ordering::Less, Ordering::Greater]),
    (">>", &[Ordering::Greater]),
    ("<<", &[Ordering::Less]),
    ("==", EQUAL),
    (">", &[Ordering::Greater]),
    ("<", &[Ordering::Less]),
    ("=", EQUAL),
];

impl<'a> Requirement<'a> {
    /// Unless `ignore_epoch` says, an exact version that has no epoch matches any epoch.
    pub fn parse(text: &'a str, ignore_epoch: Option<bool>) -> Self {
        let condition = |text: &'a str| {
            let split = |(sign, allowed)| Some((allowed, text.strip_prefix::<&str>(sign)?.trim()));
            OPERATORS.into_iter().find_map(split).unwrap_or((EQUAL, text))
        };
        Self { conditions: text.split(',').map(str::trim).map(condition).collect(), ignore_epoch }
    }

    /// Lets newer versions meet an exact one.
    #[must_use]
    pub fn or_newer(mut self) -> Self {
        if let [(allowed @ EQUAL, _)] = self.conditions.as_mut_slice() {
            *allowed = AT_LEAST;
        }
        self
    }

    /// The one version that it names, if it is neither a range nor a glob.
    pub fn exact(&self) -> Option<&'a str> {
        match self.conditions[..] {
            [(EQUAL, version)] if !pattern::glob::has_magic(version) => Some(version),
            _ => None,
        }
    }

    pub fn is_met_by(
        &self,
        version: &str,
        compare: impl Fn(&str, &str) -> Result<Ordering>,
    ) -> Result<bool> {
        for &(allowed, bound) in &self.conditions {
            let ignore_epoch =
                self.ignore_epoch.unwrap_or(allowed == EQUAL && !bound.contains(':'));
            let (version, bound) = match ignore_epoch {
                true => (without_epoch(version), without_epoch(bound)),
                false => (version, bound),
            };
            let matched =
                allowed.contains(&Ordering::Equal) && pattern::glob::matches(bound, version);
            if !matched && !allowed.contains(&compare(version, bound)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

pub fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use value::{list, map};

    use super::*;

    #[test]
    fn versions_meet_conditions() {
        let met =
            |it: Requirement<'_>, version| it.is_met_by(version, |a, b| Ok(a.cmp(b))).unwrap();
        let parse = |text| Requirement::parse(text, None);
        assert!(met(parse(">=1.0, <2.0"), "1.5") && !met(parse(">=1.0, <2.0"), "2.0"));
        assert!(met(parse("1.*"), "3:1.7") && !met(parse("2:1.7"), "3:1.7"));
        assert!(!met(Requirement::parse("1.7", Some(false)), "3:1.7"));
        assert!(met(parse("1.0").or_newer(), "1.1") && !met(parse("!= 1.0"), "1.0"));
        assert_eq!((parse("=1.0").exact(), parse("1.*").exact()), (Some("1.0"), None));
    }

    #[test]
    fn lists_hold_names_and_versions() {
        let show = |pkgs| {
            let wanted =
                Wanted::list(Some("a,b"), Some("1"), &pkgs).map_err(|it| it.to_string())?;
            Ok::<_, String>(wanted.iter().map(Wanted::to_string).collect::<Vec<_>>().join(" "))
        };
        assert_eq!(show(Value::Null).unwrap(), "a=1 b=1");
        assert_eq!(show(list!["c", map! { "d" => ">2" }, "c"]).unwrap(), "c d>2");
        assert!(show(list!["c", map! { "c" => 2 }]).unwrap_err().contains("two versions"));
    }
}
