//! Writing YAML with PyYAML's choices of order, quotes and anchors.

use std::collections::HashMap;
use std::ffi::CString;

use super::libyaml::{Emitter, Quoting};
use super::scalar::Type;
use crate::{Tree, Value, base64, repr};

/// Which collections are written in brackets: PyYAML's `default_flow_style`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Never,
    Always,
    /// Those that hold only scalars.
    Innermost,
}

impl From<Option<bool>> for Flow {
    fn from(default_flow_style: Option<bool>) -> Self {
        default_flow_style
            .map_or(Self::Innermost, |flow| if flow { Self::Always } else { Self::Never })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Style {
    pub flow: Flow,
    /// Whether characters beyond ASCII are kept, or escaped.
    pub allow_unicode: bool,
    /// Whether plain maps are sorted.
    pub sort_keys: bool,
    /// Whether ordered maps are sorted too.
    pub sort_ordered: bool,
    pub indent: usize,
    pub width: usize,
    /// Whether the document starts with `---`.
    pub explicit_start: bool,
    /// Whether the document ends with `...`.
    pub explicit_end: bool,
}

impl Style {
    /// As `--out=yaml` and `| yaml(False)` write.
    pub const BLOCK: Self = Self {
        flow: Flow::Never,
        allow_unicode: true,
        sort_keys: true,
        sort_ordered: false,
        indent: 2,
        width: 80,
        explicit_start: false,
        explicit_end: false,
    };
    /// As `| yaml` writes.
    pub const FLOW: Self = Self { flow: Flow::Always, ..Self::BLOCK };
    /// As `file.serialize` writes.
    pub const FILE: Self = Self { allow_unicode: false, sort_ordered: true, ..Self::BLOCK };
    /// As `slsutil.serialize` writes.
    pub const SERIALIZER: Self = Self { flow: Flow::Innermost, ..Self::FILE };
}

/// A document that ends with a newline. A container met twice (see [`Tree::identity`]) gets an
/// anchor, and an object that is not data is written as `NULL`.
pub fn dump<T: Tree>(data: &T, style: &Style) -> String {
    let mut dumper =
        Dumper { emitter: Emitter::new(style), style, seen: HashMap::new(), anchors: 0 };
    dumper.find_repeats(data);
    dumper.node(data);
    dumper.emitter.finish(style.explicit_end)
}

/// [`dump`] without the final newline.
pub fn dump_bare<T: Tree>(data: &T, style: &Style) -> String {
    let text = dump(data, style);
    text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text).into()
}

#[derive(Default)]
struct Seen {
    anchor: Option<CString>,
    written: bool,
}

struct Dumper<'a> {
    emitter: Emitter,
    style: &'a Style,
    seen: HashMap<usize, Seen>,
    anchors: usize,
}

impl Dumper<'_> {
    /// Anchors are numbered in the order in which their objects are met for the second time.
    fn find_repeats<T: Tree>(&mut self, data: &T) {
        if let Some(identity) = data.identity() {
            if let Some(seen) = self.seen.get_mut(&identity) {
                if seen.anchor.is_none() {
                    self.anchors += 1;
                    seen.anchor = CString::new(format!("id{:03}", self.anchors)).ok();
                }
                return;
            }
            self.seen.insert(identity, Seen::default());
        }
        let values = self.entries(data).into_iter().flatten().map(|(_, value)| value);
        for child in values.chain(data.items().into_iter().flatten()) {
            self.find_repeats(&child);
        }
    }

    fn entries<T: Tree>(&self, data: &T) -> Option<Vec<(Value, T)>> {
        let mut entries = data.entries()?;
        let sorted = self.style.sort_keys && (self.style.sort_ordered || !data.is_ordered());
        if sorted && entries.iter().all(|(key, _)| key.partial_cmp(&entries[0].0).is_some()) {
            entries.sort_by(|(left, _), (right, _)| left.total_cmp(right));
        }
        Some(entries)
    }

    fn node<T: Tree>(&mut self, data: &T) {
        let mut anchor = None;
        if let Some(seen) = data.identity().and_then(|identity| self.seen.get_mut(&identity)) {
            anchor = seen.anchor.clone();
            if let (Some(anchor), true) = (&anchor, std::mem::replace(&mut seen.written, true)) {
                return self.emitter.alias(anchor);
            }
        }
        if let Some(entries) = self.entries(data) {
            let flow = self.is_flow(entries.iter().map(|(_, value)| value));
            self.emitter.start_map(anchor.as_deref(), flow);
            for (key, value) in &entries {
                self.node(key);
                self.node(value);
            }
            self.emitter.end_map();
        } else if let Some(items) = data.items() {
            self.emitter.start_list(anchor.as_deref(), self.is_flow(items.iter()));
            items.iter().for_each(|item| self.node(item));
            self.emitter.end_list();
        } else {
            self.scalar(data.scalar());
        }
    }

    fn is_flow<'t, T: Tree + 't>(&self, mut children: impl Iterator<Item = &'t T>) -> bool {
        match self.style.flow {
            Flow::Innermost => {
                children.all(|child| !matches!(child.scalar(), None | Some(Value::Bytes(_))))
            }
            flow => flow == Flow::Always,
        }
    }

    fn scalar(&mut self, value: Option<Value>) {
        let (text, tag) = match value {
            Some(Value::Str(text)) => {
                let reads_back = Type::of_plain(&text) == Type::Str;
                let quoting = if reads_back { Quoting::Optional } else { Quoting::Required };
                return self.emitter.scalar(&text, quoting);
            }
            Some(Value::Bytes(bytes)) => {
                return self.emitter.scalar(&base64::encode_lines(&bytes), Quoting::Binary);
            }
            Some(Value::Bool(flag)) => (flag.to_string(), c"tag:yaml.org,2002:bool"),
            Some(Value::Int(number)) => (number.to_string(), c"tag:yaml.org,2002:int"),
            Some(Value::Float(number)) => (float(number), c"tag:yaml.org,2002:float"),
            Some(_) => ("null".into(), c"tag:yaml.org,2002:null"),
            None => ("NULL".into(), c"tag:yaml.org,2002:null"),
        };
        self.emitter.scalar(&text, Quoting::Typed(tag));
    }
}

/// YAML 1.1 reads an exponent only after a decimal point.
fn float(number: f64) -> String {
    match repr::float(number).as_str() {
        "nan" => ".nan".into(),
        "inf" => ".inf".into(),
        "-inf" => "-.inf".into(),
        digits if digits.contains('.') => digits.into(),
        digits => digits.replace('e', ".0e"),
    }
}
