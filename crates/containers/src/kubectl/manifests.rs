//! The manifests that a state names, as separate documents.

use api::{Args, Context, Probe, Result, Template, bail};
use host::arguments::Switchable;
use host::source::{Download, Source};
use host::url::redact;
use value::yaml::{self, Options, Rules};
use value::{Map, OneOrMany, Value, json};

use super::object::Object;

#[derive(Args)]
pub struct Manifests {
    /// The file of manifests, unless `source` or `contents` is given.
    name: String,
    /// One or more files: paths, or `salt://` or web URLs. All of them are used.
    #[default]
    source: OneOrMany<String>,
    /// Manifests written in place: text, one object, or a list of objects.
    contents: Option<Value>,
    /// The engine that renders the files, such as `jinja`.
    #[default]
    template: Switchable,
    /// Variables for the template.
    #[default]
    context: Map,
}

pub struct Document {
    /// As written, since `kubectl` and Salt read YAML differently: `0644`, for one.
    pub text: String,
    /// One, unless it is a `List`.
    pub objects: Vec<Object>,
}

impl Manifests {
    pub fn files(&self) -> &[String] {
        match self.source.is_empty() && self.contents.is_none() {
            true => std::slice::from_ref(&self.name),
            false => &self.source,
        }
    }

    /// A file on this host that is not there, which an earlier state may be about to write.
    pub fn missing_file(&self) -> Option<&String> {
        self.files().iter().find(|it| it.starts_with('/') && !std::path::Path::new(it).exists())
    }

    pub fn read(&self, cx: &Probe) -> Result<Vec<Document>> {
        let mut all = Vec::new();
        for file in self.files() {
            all.extend(documents(&self.fetch(cx, file)?).context(|| redact(file).to_string())?);
        }
        let inline =
            self.contents.as_ref().map(|it| it.as_list().unwrap_or(std::slice::from_ref(it)));
        for item in inline.unwrap_or_default() {
            let text = item.as_str().map_or_else(|| json::dump(item), String::from);
            all.extend(documents(&text).context(|| "Argument 'contents'")?);
        }
        if all.is_empty() {
            bail!("The manifests hold no object");
        }
        Ok(all)
    }

    fn fetch(&self, cx: &Probe, url: &str) -> Result<String> {
        let (source, shown) = (Source::parse(url, cx.saltenv())?, redact(url));
        let path = source.require(cx, Download::default())?;
        let bytes = host::file::read(&path)?;
        let Some(engine) = self.template.get() else {
            return String::from_utf8(bytes).context(|| &shown);
        };
        let name = if let Source::Salt { path, .. } = source { path } else { &shown };
        let (path, saltenv, context) = (Some(&*path), cx.saltenv(), self.context.clone());
        let template =
            Template { source: &bytes, name, path, saltenv, context, ..Template::default() };
        cx.render_text(engine, &template)
    }
}

/// Splits a stream as `kubectl` does, at the lines that start with three dashes.
fn documents(stream: &str) -> Result<Vec<Document>> {
    let mut texts = vec![(1, String::new())];
    for (number, line) in (1_usize..).zip(stream.split_inclusive('\n')) {
        let rest = line.strip_prefix("---").map(str::trim);
        if rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#')) {
            texts.push((number + 1, String::new()));
        } else if let Some((_, text)) = texts.last_mut() {
            text.push_str(line);
        }
    }
    let read = |(line, text)| document(text).context(|| format!("The document at line {line}"));
    texts.into_iter().map(read).filter_map(Result::transpose).collect()
}

/// `None` for one that is empty.
fn document(text: String) -> Result<Option<Document>> {
    let stock = Options { rules: Rules::Stock, ..Options::default() };
    let data = json::load(&text).or_else(|_| yaml::load_with(&text, stock))?;
    let objects = Object::all_in(&data);
    objects.iter().try_for_each(Object::check)?;
    Ok((!objects.is_empty()).then_some(Document { text, objects }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nx: |\n  ---\n";

    #[test]
    fn empty_documents_are_dropped_and_the_rest_kept_as_written() {
        let read = documents(&format!("# one\n---\n{POD}--- # two\n{POD}---\n")).unwrap();
        assert_eq!(read.iter().map(|it| &it.text).collect::<Vec<_>>(), [POD, POD]);
    }

    #[test]
    fn a_mistake_is_placed() {
        let error = documents(&format!("{POD}---\napiVersion: v1\nkind: Pod\n")).err().unwrap();
        assert_eq!(error.to_string(), "The document at line 7: It has no metadata.name");
    }
}
