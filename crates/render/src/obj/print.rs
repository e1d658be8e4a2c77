//! Python's `str` and `repr`, and what `{{ }}` prints.

use std::borrow::Cow;

use value::{Tree, repr};

use super::{Dict, Obj, TupleKind};
use crate::fault::Res;
use crate::{filters, limits};

impl Obj {
    /// Python's `str`.
    pub fn text(&self) -> Res<Cow<'_, str>> {
        Ok(match self.usable()? {
            Self::Str(text) | Self::Markup(text) => Cow::Borrowed(text),
            Self::Undefined(_) => "".into(),
            Self::Object(object) => object.text().into(),
            _ => self.repr()?.into(),
        })
    }

    pub fn repr(&self) -> Res<String> {
        Printer::print(self, false)
    }

    /// As `str`, but Salt helps dicts to read back as YAML: an ordered one looks like any other,
    /// and a value with a line break is in double quotes.
    pub fn printed(&self) -> Res<Cow<'_, str>> {
        match self {
            Self::Dict(_) | Self::List(_) | Self::Tuple(_) => {
                Ok(Printer::print(self, true)?.into())
            }
            _ => self.text(),
        }
    }
}

struct Printer {
    out: String,
    for_yaml: bool,
    open_lists: u32,
}

impl Printer {
    fn print(obj: &Obj, for_yaml: bool) -> Res<String> {
        let mut printer = Self { out: String::new(), for_yaml, open_lists: 0 };
        printer.write(obj, 0)?;
        Ok(printer.out)
    }

    fn push(&mut self, text: &str) -> Res<()> {
        self.out.push_str(text);
        limits::text(self.out.len())
    }

    fn write(&mut self, obj: &Obj, depth: u32) -> Res<()> {
        match obj {
            Obj::Undefined(_) => self.push("Undefined"),
            Obj::Markup(text) => self.push(&format!("Markup({})", repr::quoted(text))),
            Obj::List(_) => self.items("[", &obj.to_vec()?, "]", depth),
            Obj::Tuple(tuple) => match tuple.kind {
                TupleKind::Range { start, stop, step: 1 } => {
                    self.push(&format!("range({start}, {stop})"))
                }
                TupleKind::Range { start, stop, step } => {
                    self.push(&format!("range({start}, {stop}, {step})"))
                }
                _ if tuple.items.len() == 1 => self.items("(", &tuple.items, ",)", depth),
                _ => self.items("(", &tuple.items, ")", depth),
            },
            Obj::Dict(dict) if self.for_yaml || !dict.is_ordered() => self.entries(dict, depth),
            Obj::Dict(dict) if dict.len() == 0 => self.push("OrderedDict()"),
            Obj::Dict(dict) => {
                self.items("OrderedDict([", &dict.view(super::View::Items), "])", depth)
            }
            Obj::Set(members) if members.len() == 0 => self.push("set()"),
            Obj::Set(_) => self.items("{", &obj.to_vec()?, "}", depth),
            Obj::View(..) => {
                self.items(&format!("{}([", obj.type_name()), &obj.to_vec()?, "])", depth)
            }
            Obj::Generator(_) => self.push("<generator object>"),
            Obj::Object(object) => self.push(&object.text()),
            _ => self.push(&format!("{:?}", obj.scalar().unwrap_or_default())),
        }
    }

    fn items(&mut self, open: &str, items: &[Obj], close: &str, depth: u32) -> Res<()> {
        self.push(open)?;
        self.open_lists += 1;
        for (index, item) in items.iter().enumerate() {
            self.push(if index == 0 { "" } else { ", " })?;
            self.write(item, limits::inside(depth)?)?;
        }
        self.open_lists -= 1;
        self.push(close)
    }

    fn entries(&mut self, dict: &Dict, depth: u32) -> Res<()> {
        self.push("{")?;
        for (index, (key, value)) in dict.entries().iter().enumerate() {
            self.push(&format!("{}{key:?}: ", if index == 0 { "" } else { ", " }))?;
            match value {
                Obj::Str(text) if self.for_yaml && text.contains(['\n', '\r', '\t']) => {
                    self.push(&filters::double_quoted(text, true))?;
                }
                // Outside lists, Salt prints a dict's values with `str`, which this refuses.
                Obj::Undefined(_) if self.for_yaml && self.open_lists == 0 => {
                    self.push(&value.text()?)?
                }
                _ => self.write(value, limits::inside(depth)?)?,
            }
        }
        self.push("}")
    }
}

pub fn html_escape(text: &str) -> String {
    let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
    escapes.iter().fold(text.into(), |text, (raw, escaped)| text.replace(*raw, escaped))
}
