//! The requisite graph of a run as plain data, for code that cannot see the engine.

use parking_lot::Mutex;
use value::{ConvertError, FromValue, Map, Value, list, map};

/// The states of a run, in run order.
#[derive(Clone, Default)]
pub struct Outline(pub Vec<Outlined>);

#[derive(Clone, Default)]
pub struct Outlined {
    /// As `state.show_lowstate` prints it.
    pub low: Map,
    /// The places of the earlier states that it waits for, each with the requisite's keyword.
    pub needs: Vec<(usize, String)>,
}

impl Outlined {
    /// One of the keys that name it, such as `__id__`.
    pub fn text(&self, key: &str) -> String {
        self.low.get(key).map(Value::to_string).unwrap_or_default()
    }

    /// Such as `file.managed`.
    pub fn function(&self) -> String {
        format!("{}.{}", self.text("state"), self.text("fun"))
    }
}

impl From<&Outline> for Value {
    fn from(outline: &Outline) -> Self {
        let state = |state: &Outlined| {
            let needs = state.needs.iter().map(|(place, keyword)| list![*place, keyword]);
            map! { "low" => &state.low, "needs" => needs.collect::<Value>() }
        };
        map! { "states" => outline.0.iter().map(state).collect::<Value>() }.into()
    }
}

impl FromValue for Outline {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let read = |(own_place, state): (usize, &Value)| {
            let need = |pair: &Value| {
                let [place, keyword] = pair.as_list()? else { return None };
                Some((place.to().ok().filter(|it| *it < own_place)?, keyword.to().ok()?))
            };
            let needs = state.get("needs")?.as_list()?.iter().map(need).collect::<Option<_>>()?;
            Some(Outlined { low: state.get("low")?.as_map()?.clone(), needs })
        };
        let states = value.get("states").and_then(Value::as_list);
        let states = states.and_then(|it| it.iter().enumerate().map(read).collect::<Option<_>>());
        states.map(Self).ok_or_else(|| ConvertError::new("a graph of states", &value))
    }
}

/// The requisites among the results of a job's state run. They go to the master beside the
/// results, under [`Links::FIELD`], so that a report can draw the run as it was.
#[derive(Default)]
pub struct Links(Mutex<Vec<Link>>);

/// The `__run_num__` of a state, that of one that waited for it, and the requisite's keyword.
pub type Link = (usize, usize, String);

impl Links {
    pub const FIELD: &str = "requisites";
    const VERSION: u8 = 1;

    pub fn set(&self, links: Vec<Link>) {
        *self.0.lock() = links;
    }

    /// `None` if there are none.
    pub fn pack(&self) -> Option<Value> {
        let links: Value = self.0.lock().iter().map(|it| list![it.0, it.1, &it.2]).collect();
        links.is_truthy().then(|| map! { "version" => Self::VERSION, "links" => links }.into())
    }

    /// What cannot be read is left out: a minion may send anything.
    pub fn unpack(packed: &Value) -> Vec<Link> {
        let link = |link: &Value| {
            let [need, dependent, keyword] = link.as_list()? else { return None };
            Some((need.to().ok()?, dependent.to().ok()?, keyword.to().ok()?))
        };
        let is_known = packed.get("version") == Some(&Self::VERSION.into());
        let links = packed.get("links").and_then(Value::as_list).filter(|_| is_known);
        links.unwrap_or_default().iter().filter_map(link).collect()
    }
}
