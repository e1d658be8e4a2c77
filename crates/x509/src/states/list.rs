//! `x509.crl_managed`.

use api::{Args, Plan, Probe, Result, State};
use value::{Map, Value, map};

use super::file::{Finding, ManagedFile, anew, changes, only};
use crate::crl::{self, Crl, ListRequest};
use crate::input::Encoding;
use crate::signed::Digest;
use crate::text::is_within;
use crate::{extension, name};

/// Keeps a certificate revocation list in a file, and renews it before it is due.
#[derive(Args)]
#[args(state = "x509.crl_managed", inert("text"))]
pub struct CrlManaged {
    /// The file.
    name: String,
    #[flatten]
    request: ListRequest,
    /// Renews it when the next list is due within this many days. With 0 it never does.
    #[default(30)]
    days_remaining: f64,
    /// Arguments of `file.managed`: `user`, `group`, `mode`, `makedirs` ….
    #[keywords]
    others: Map,
}

impl State for CrlManaged {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let file = ManagedFile::strict(&self.name, &self.others)?;
        let encoding = Encoding::named(&self.request.encoding, Encoding::PLAIN)?;
        Ok(Plan::delegate(move |cx| {
            file.manage(cx, "certificate revocation list", |it| self.examine(it, encoding))
        }))
    }
}

impl CrlManaged {
    fn examine(&self, content: Option<&[u8]>, encoding: Encoding) -> Result<Finding<'_>> {
        let current = content.and_then(|bytes| Crl::decode(bytes).ok());
        let changes = match &current {
            Some((current, found_in)) => self.compare(current, *found_in != encoding)?,
            None => anew(&self.name, content),
        };
        let (replaces, stays) = (current.is_some(), only(&changes, &["encoding"]));
        let make = move || match current {
            Some((current, _)) if stays => current.encode(encoding),
            previous => self.request.issue(previous.map(|it| it.0).as_ref(), 1)?.encode(encoding),
        };
        Ok(Finding { changes, replaces, make: Box::new(make) })
    }

    fn compare(&self, current: &Crl, has_other_encoding: bool) -> Result<Map> {
        let (wanted, days) = (self.request.issue(Some(current), 0)?, self.days_remaining);
        let is_due = days > 0.0
            && current.contents.next_update.map_or(Ok(true), |next| is_within(next, days))?;
        let (issuer, revocations) =
            (name::show(&wanted.contents.issuer), revocations(current, &wanted));
        let extensions = extension::differences(crl::extensions(current), crl::extensions(&wanted));
        Ok(changes([
            (
                current.has_other_digest(Digest::named(&self.request.digest)?),
                "digest",
                self.request.digest.as_str().into(),
            ),
            (has_other_encoding, "encoding", self.request.encoding.as_str().into()),
            (is_due, "expiration", true.into()),
            (name::show(&current.contents.issuer) != issuer, "issuer_name", issuer.into()),
            (!current.is_signed_by(&self.request.authority()?.key)?, "public_key", true.into()),
            (revocations.values().any(Value::is_truthy), "revocations", revocations.into()),
            (extensions.is_some(), "extensions", extensions.into()),
        ]))
    }
}

fn revocations(current: &Crl, wanted: &Crl) -> Map {
    let (old, new) = (crl::entries_by_serial(current), crl::entries_by_serial(wanted));
    let serials = |list, test: &dyn Fn(&String) -> bool| -> Value {
        crl::entries(list).map(|it| it.0).filter(test).collect()
    };
    map! {
        "added" => serials(wanted, &|serial| !old.contains_key(serial)),
        "changed" => serials(wanted, &|serial| old.get(serial).is_some_and(|entry| Some(entry) != new.get(serial))),
        "removed" => serials(current, &|serial| !new.contains_key(serial)),
    }
}
