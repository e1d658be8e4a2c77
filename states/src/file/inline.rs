//! Content that is written in the state itself, or in pillar or grains.

use api::{Args, Context, Probe, Result, Template, bail};
use host::encoding::Encoding;
use host::file::Content;
use value::{Map, Value, lookup};

use super::args::Variables;

#[derive(Args)]
pub struct Inline {
    /// The content: text, or a list of lines.
    #[default]
    contents: Value,
    /// The pillar key that holds the content, or a list of such keys.
    #[default]
    contents_pillar: Value,
    /// The grain that holds the content, or a list of such grains.
    #[default]
    contents_grains: Value,
    /// Whether that content ends with a newline.
    #[default(true)]
    contents_newline: bool,
    /// What separates the levels of those keys.
    #[default(":")]
    contents_delimiter: String,
    /// Whether that content may be empty.
    #[default(true)]
    allow_empty: bool,
}

impl Inline {
    pub fn is_given(&self) -> bool {
        self.given().next().is_some()
    }

    pub fn content(
        &self,
        cx: &Probe,
        engine: Option<&str>,
        variables: &Variables,
    ) -> Result<Option<Content>> {
        let value = self.value(cx)?;
        if value.is_null() {
            return Ok(None);
        }
        if let (false, false, Some((argument, _))) =
            (self.allow_empty, value.is_truthy(), self.given().next())
        {
            bail!(
                "'{argument}' value would result in empty contents. Set allow_empty to True to \
                 allow the managed file to be empty."
            );
        }
        let bytes = match (self.text(&value)?, engine) {
            (Some(text), Some(engine)) => {
                let (source, saltenv, context) =
                    (text.as_bytes(), cx.saltenv(), variables.over(Map::new()));
                let template =
                    Template { source, name: "contents", saltenv, context, ..Template::default() };
                cx.render_text(engine, &template)?.into()
            }
            (Some(text), None) => text.into(),
            (None, Some(_)) => bail!("The contents are binary data, which cannot be a template"),
            (None, None) => value.as_bytes().unwrap_or_default().into(),
        };
        Ok(Some(Content::Bytes(bytes)))
    }

    fn given(&self) -> impl Iterator<Item = (&str, &Value)> {
        let all = [
            ("contents", &self.contents),
            ("contents_pillar", &self.contents_pillar),
            ("contents_grains", &self.contents_grains),
        ];
        all.into_iter().filter(|(_, value)| !value.is_null())
    }

    fn value(&self, cx: &Probe) -> Result<Value> {
        if self.given().count() > 1 {
            bail!("Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted");
        }
        match self.given().next() {
            Some(("contents_pillar", keys)) => self.look_up("Pillar", &cx.pillar()?, keys),
            Some(("contents_grains", keys)) => self.look_up("Grain", &cx.grains(), keys),
            _ => Ok(self.contents.clone()),
        }
    }

    fn look_up(&self, kind: &str, data: &Map, keys: &Value) -> Result<Value> {
        let find = |key: &Value| {
            let found = lookup::in_map(data, &key.to_string(), &self.contents_delimiter);
            found.context(|| format!("{kind} {key} does not exist"))
        };
        let Some(keys) = keys.as_list() else { return find(keys) };
        let parts = keys.iter().map(|key| find(key).map(|part| part.to_string()));
        Ok(parts.collect::<Result<Vec<_>>>()?.join("\n").into())
    }

    /// `None` for binary data.
    fn text(&self, value: &Value) -> Result<Option<String>> {
        let Some(parts) = text_parts(value) else { return Ok(None) };
        if parts.is_empty() {
            bail!(
                "The contents are an empty list, not a string or list of strings. SLS is likely malformed."
            );
        }
        let lines = parts.iter().flat_map(|part| value::text::lines(part));
        let mut text: String = lines.flat_map(|line| [line, "\n"]).collect();
        if !self.contents_newline {
            text.truncate(text.trim_end_matches('\n').len());
        }
        Ok(Some(text))
    }
}

/// A list's items as text, or anything else as one. `None` for bytes that are not text.
pub fn text_parts(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Bytes(bytes) => Some(vec![str::from_utf8(bytes).ok()?.into()]),
        Value::List(items) | Value::Tuple(items) => {
            Some(items.iter().map(Value::to_string).collect())
        }
        _ => Some(vec![value.to_string()]),
    }
}

#[derive(Args)]
pub struct TextEncoding {
    /// The encoding to write text in, if not UTF-8.
    pub encoding: Option<Encoding>,
    /// What becomes of a character that it lacks: `strict`, `ignore`, `replace`,
    /// `xmlcharrefreplace` or `backslashreplace`.
    #[default("strict")]
    encoding_errors: String,
}

impl TextEncoding {
    /// Encodes text that the state made. A file that is only copied stays as it is.
    pub fn apply(&self, content: Content) -> Result<Content> {
        if let (Some(encoding), Content::Bytes(bytes)) = (self.encoding, &content)
            && let Ok(text) = str::from_utf8(bytes)
        {
            return encoding.encode(text, &self.encoding_errors).map(Content::Bytes);
        }
        Ok(content)
    }
}
