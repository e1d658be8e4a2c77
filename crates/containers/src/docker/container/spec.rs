//! What a container should be, as a request to create it and as a comparison with one that exists.
//!
//! Salt compares by creating a second container, even in a dry run. Here the engine's way of
//! combining a request with an image is repeated, which writes nothing.

use std::path::Path;

use api::Result;
use value::{Map, Value, json, map};

use super::arguments::{self, ARGUMENTS, Argument, Rule};
use crate::data::{Fields, alike, change, insert_under, same};

/// A label with what was asked of the fields that the engine does not report as they were asked.
/// It holds a JSON object, keyed by the fields' paths. The number is the format's version.
const RECORD: &str = "sylvite.asked.v1";
pub const NETWORK_MODE: &str = "HostConfig/NetworkMode";

/// Fields by their paths.
pub struct Spec(Map);

impl Spec {
    pub fn new(arguments: &Map) -> Result<Self> {
        let mut fields = arguments::fields(arguments)?;
        let bound = fields.get("HostConfig/PortBindings").and_then(Value::as_map).cloned();
        for port in bound.unwrap_or_default().keys() {
            insert_under(&mut fields, "Config/ExposedPorts", &port.to_string(), Map::new());
        }
        Ok(Self(fields))
    }

    pub fn sets(&self, field: &str) -> bool {
        self.0.contains_key(field)
    }

    pub fn set_unless_given(&mut self, field: &str, value: &str) {
        self.0.get_or_insert(field, value);
    }

    /// The body of a request to create it.
    pub fn request(&self, image: &str) -> Map {
        let mut body = map! { "Image" => image };
        for (field, value) in &self.0 {
            let field = field.to_string();
            put(&mut body, field.strip_prefix("Config/").unwrap_or(&field), value.clone());
        }
        let recorded =
            ARGUMENTS.iter().filter(|it| matches!(it.rule, Rule::Adjusted | Rule::Limit));
        let record: Map = recorded.filter_map(|it| self.0.get_key_value(it.field)).collect();
        if !record.is_empty() {
            insert_under(&mut body, "Labels", RECORD, json::dump(&record.into()));
        }
        body
    }

    /// `{section: {field: {old, new}}}` for each field in which `container` is not as it should be.
    pub fn differences(&self, container: &Value, image: &Value) -> Map {
        let record = container.entries("Config/Labels").remove(RECORD).unwrap_or_default();
        let record = json::load(record.as_str().unwrap_or_default()).unwrap_or_default();
        let mut differences = Map::new();
        for argument in ARGUMENTS {
            let (found, wanted) = (found(argument, container), self.wanted(argument, image));
            let is_right = match (argument.rule, record.get(argument.field)) {
                (Rule::Adjusted, Some(asked)) => alike(asked, &wanted),
                (Rule::Adjusted, None) if wanted.is_null() => !is_privilege(argument, &found),
                (Rule::Limit, Some(asked)) if !found.is_truthy() => alike(asked, &wanted),
                _ => agree(argument, &found, &wanted, container),
            };
            if !is_right && let Some((section, field)) = argument.field.split_once('/') {
                insert_under(&mut differences, section, field, change(found, wanted));
            }
        }
        differences
    }

    fn wanted(&self, argument: &Argument, image: &Value) -> Value {
        let inherited = image.at(argument.field);
        match (argument.rule, self.0.get(argument.field)) {
            // An image's command is meant for the image's entry point.
            (_, None) if argument.field == "Config/Cmd" && self.has_entry_point() => Value::Null,
            (Rule::Merged, Some(asked)) => merged(inherited, asked),
            (Rule::Inherited, Some(asked)) if asked.is_truthy() => asked.clone(),
            (_, Some(asked)) if argument.field == "Config/Entrypoint" => asked.clone(),
            (Rule::Inherited | Rule::Merged, _) => inherited.clone(),
            (_, asked) => asked.cloned().unwrap_or_default(),
        }
    }

    fn has_entry_point(&self) -> bool {
        self.0.get("Config/Entrypoint").is_some_and(Value::is_truthy)
    }
}

fn put(body: &mut Map, path: &str, value: Value) {
    match path.split_once('/') {
        None => drop(body.insert(path, value)),
        Some((first, rest)) => {
            if let Some(inner) = body.get_or_insert(first, Map::new()).as_map_mut() {
                put(inner, rest, value);
            }
        }
    }
}

fn found(argument: &Argument, container: &Value) -> Value {
    let mut found = container.at(argument.field).clone();
    if let ("Config/Labels", Some(labels)) = (argument.field, found.as_map_mut()) {
        labels.remove(RECORD);
    }
    found
}

/// Whether a field that nobody asked for holds something that no engine grants unasked.
fn is_privilege(argument: &Argument, found: &Value) -> bool {
    (argument.field == "HostConfig/CapAdd" && found.is_truthy())
        || (argument.field.ends_with("Mode") && *found == "host")
}

fn agree(argument: &Argument, found: &Value, wanted: &Value, container: &Value) -> bool {
    let keys = |set: &Value| -> Value { set.as_map().into_iter().flat_map(Map::keys).collect() };
    match argument.field {
        "Config/Entrypoint" if *wanted == value::list![""] => !found.is_truthy(),
        "Config/WorkingDir" => {
            found.as_str().map(Path::new) == wanted.as_str().map(Path::new) || same(found, wanted)
        }
        "Config/Cmd" | "Config/Entrypoint" | "Config/Labels" => same(found, wanted),
        "Config/ExposedPorts" => alike(&keys(found), &keys(wanted)),
        // Salt also lists the target of each bind as a volume, which makes no difference.
        "Config/Volumes" => {
            let binds = container.items("HostConfig/Binds").iter().filter_map(Value::as_str);
            let targets: Vec<_> = binds.filter_map(|bind| bind.split(':').nth(1)).collect();
            let unbound = |set: &Value| -> Value {
                let paths = set.as_map().into_iter().flat_map(Map::keys);
                paths.filter(|path| !targets.iter().any(|target| *path == target)).collect()
            };
            alike(&unbound(found), &unbound(wanted))
        }
        "HostConfig/RestartPolicy" => {
            let never = |policy: &Value| matches!(policy.text("Name"), "" | "no");
            (never(found) && never(wanted)) || alike(found, wanted)
        }
        _ => alike(found, wanted),
    }
}

/// Maps are merged by key, and lists of variables by name.
fn merged(inherited: &Value, asked: &Value) -> Value {
    if let Some(asked) = asked.as_map() {
        return inherited.as_map().into_iter().flatten().chain(asked).collect::<Map>().into();
    }
    let name = |variable: &Value| variable.to_string().split('=').next().map(String::from);
    let asked = asked.as_list().unwrap_or_default();
    let inherited = inherited.as_list().unwrap_or_default().iter();
    let kept = inherited.filter(|it| !asked.iter().any(|asked| name(asked) == name(it)));
    asked.iter().chain(kept).collect()
}

#[cfg(test)]
mod tests {
    use value::yaml;

    use super::*;

    fn differing(arguments: &str, container: &str) -> Vec<String> {
        let load = |text| yaml::load(text).unwrap();
        let image = load("Config: {Cmd: [serve], Env: [A=1, B=1]}");
        let spec = Spec::new(&load(arguments).to().unwrap()).unwrap();
        let differences = spec.differences(&load(container), &image);
        let sections = differences.values().filter_map(Value::as_map);
        sections.flat_map(Map::keys).map(Value::to_string).collect()
    }

    #[test]
    fn the_image_fills_in_what_is_not_asked() {
        let plain = "Config: {Cmd: [serve], Env: [B=1, A=1]}";
        assert!(differing("{}", plain).is_empty());
        assert!(differing("env: A=1", plain).is_empty());
        assert_eq!(differing("env: A=2", plain), ["Env"]);
        assert_eq!(differing("entrypoint: sh", plain), ["Cmd", "Entrypoint"]);
        assert_eq!(differing("{}", "Config: {Cmd: [serve], Env: [A=1, B=1, C=1]}"), ["Env"]);
    }

    #[test]
    fn a_privilege_that_nobody_asked_for_is_a_difference() {
        let container = "Config: {Cmd: [serve], Env: [A=1, B=1]}\n\
            HostConfig: {CapAdd: [SYS_ADMIN], NetworkMode: host, ShmSize: 64}";
        assert_eq!(differing("{}", container), ["CapAdd", "NetworkMode"]);
    }
}
