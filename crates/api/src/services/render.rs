//! Templates and data files.

use std::path::Path;
use std::sync::Arc;

use value::{Map, Value};

use super::{Absent, Files};
use crate::{Ctx, Location, Result, bail};

/// Something to render.
#[derive(Clone, Default)]
pub struct Template<'a> {
    /// As saved. The renderer deals with a byte order mark, line ends and bad encodings.
    pub source: &'a [u8],
    /// For messages and relative imports: its path under the file roots, if it has one.
    pub name: &'a str,
    /// Where it is on this host: `tplpath`.
    pub path: Option<&'a Path>,
    pub saltenv: &'a str,
    /// For an SLS file, its dotted name, from which `sls`, `slspath` and `tpldir` follow.
    pub sls: Option<&'a str>,
    /// Variables beside the usual ones.
    pub context: Map,
    /// Where imports are found, if not in the context's files: the pillar roots, say.
    pub imports: Option<Arc<dyn Files>>,
}

/// Finds the line that a piece of rendered data came from. It is asked only about mistakes, so it
/// may be slow.
pub trait Locate: Send + Sync {
    /// `path` holds map keys and list indexes from the top of the document. Where it leads
    /// nowhere, the answer is the last place on it that exists.
    fn locate(&self, path: &[Value]) -> Option<Location>;
}

/// A rendered data file.
#[derive(Clone)]
pub struct Document {
    pub value: Value,
    pub source: Option<Arc<dyn Locate>>,
}

/// Errors that have a place are made with [`Error::from_diagnostics`](crate::Error).
pub trait Render: Send + Sync {
    fn text(&self, cx: &Ctx, engine: &str, template: &Template<'_>) -> Result<String>;

    fn data(&self, cx: &Ctx, default_pipe: &str, template: &Template<'_>) -> Result<Document>;
}

impl Render for Absent {
    fn text(&self, _: &Ctx, _: &str, template: &Template<'_>) -> Result<String> {
        bail!("There is no renderer here for '{}'", template.name)
    }

    fn data(&self, cx: &Ctx, pipe: &str, template: &Template<'_>) -> Result<Document> {
        self.text(cx, pipe, template).map(|text| Document { value: text.into(), source: None })
    }
}
