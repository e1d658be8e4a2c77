//! The way back from compiled data to the line that the user wrote.

use std::sync::Arc;

use api::{Locate, Location};
use value::Value;

/// A place in a rendered file. Making one is cheap; the line is looked for only on demand.
#[derive(Clone, Default)]
pub struct Place {
    source: Option<Arc<dyn Locate>>,
    path: Arc<[Value]>,
}

impl Place {
    pub fn top_of(source: Option<Arc<dyn Locate>>) -> Self {
        Self { source, path: Arc::default() }
    }

    /// The place of a map's key or a list's item.
    #[must_use]
    pub fn child(&self, step: impl Into<Value>) -> Self {
        let path = self.path.iter().cloned().chain([step.into()]).collect();
        Self { source: self.source.clone(), path }
    }

    pub fn locate(&self) -> Option<Location> {
        self.source.as_ref()?.locate(&self.path)
    }
}

/// Everywhere that a state's arguments were written: its declaration, then each `extend`.
#[derive(Clone, Default)]
pub struct Origin(Arc<[(Place, Value)]>);

impl Origin {
    /// `arguments` is the list found at `place`.
    pub fn new(place: Place, arguments: Value) -> Self {
        Self(Arc::new([(place, arguments)]))
    }

    pub fn extend(&mut self, other: &Self) {
        self.0 = self.0.iter().chain(&*other.0).cloned().collect();
    }

    /// The line that names the state function.
    pub fn declaration(&self) -> Option<Location> {
        self.0.first()?.0.locate()
    }

    /// The line of the argument `name`, or else the declaration's.
    pub fn argument(&self, name: &str) -> Option<Location> {
        self.find(|place, argument| argument.get(name).map(|_| place.child(name)))
    }

    /// The line of `item` in the list under one of the arguments, or else the declaration's.
    pub fn item(&self, item: &Value) -> Option<Location> {
        self.find(|place, argument| {
            argument.as_map()?.iter().find_map(|(name, items)| {
                let index = items.as_list()?.iter().position(|it| it == item)?;
                Some(place.child(name).child(index))
            })
        })
    }

    /// The line of a whole entry in the list of arguments, or else the declaration's.
    pub fn entry(&self, entry: &Value) -> Option<Location> {
        self.find(|place, argument| (argument == entry).then(|| place.clone()))
    }

    /// Later writers win, as they do when arguments are merged.
    fn find(&self, pick: impl Fn(&Place, &Value) -> Option<Place>) -> Option<Location> {
        let found = self.0.iter().rev().find_map(|(place, arguments)| {
            let mut arguments = arguments.as_list()?.iter().enumerate().rev();
            arguments.find_map(|(index, argument)| pick(&place.child(index), argument))
        });
        found.map_or_else(|| self.declaration(), |place| place.locate())
    }
}
