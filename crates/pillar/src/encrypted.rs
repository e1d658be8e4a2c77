//! The setting `decrypt_pillar`: parts of the finished pillar that hold PGP messages.

use api::{Context, Diagnostic, Result, bail};
use value::{Map, OneOrMany, Value};

use crate::Compilation;

impl Compilation<'_> {
    pub(crate) fn decrypt(&mut self, pillar: &mut Map) {
        let listed = self.cx.config().secrets.decrypt_pillar.to::<OneOrMany<Value>>();
        let with_renderer = |entry: Value| match entry {
            Value::Map(named) => named,
            key => value::map! { key => () },
        };
        for (key, renderer) in listed.map(|it| it.0).into_iter().flatten().flat_map(with_renderer) {
            if let Err(error) = self.decrypt_key(pillar, &key.to_string(), &renderer) {
                let message = format!("Failed to decrypt pillar key '{key}': {error}");
                self.errors.plain(Diagnostic::error(message));
            }
        }
    }

    fn decrypt_key(&self, pillar: &mut Map, key: &str, renderer: &Value) -> Result<()> {
        let settings = &self.cx.config().secrets;
        let renderer = renderer.as_str().unwrap_or(&settings.decrypt_pillar_default);
        if renderer != "gpg" || !settings.decrypt_pillar_renderers.iter().any(|it| it == renderer) {
            bail!("'{renderer}' is not a valid decryption renderer");
        }
        let mut parts = key.split(&settings.decrypt_pillar_delimiter);
        let top = pillar.get_mut(parts.next().context(|| "it is empty")?);
        let found =
            top.and_then(|top| parts.try_fold(top, |at, part| at.as_map_mut()?.get_mut(part)));
        found.map_or(Ok(()), |value| decrypt::gpg::decrypt(&self.cx, value, &|_| None))
    }
}
