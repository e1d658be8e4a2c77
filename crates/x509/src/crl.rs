//! Certificate revocation lists.

use std::collections::HashMap;

use api::{Args, Context, Result, bail};
use value::{Map, OneOrMany, Value, map};
use x509_cert::Version;
use x509_cert::crl::{RevokedCert, TbsCertList};
use x509_cert::ext::Extension;

use crate::extension::{self, KINDS, Parties, Place};
use crate::key::PrivateKey;
use crate::signed::{Contents, Digest, Pen, Signed};
use crate::text::{in_days, is_within, parse_serial, parse_time, show_serial, show_time};
use crate::{certificate, name};

pub type Crl = Signed<TbsCertList>;

impl Contents for TbsCertList {
    const LABELS: &[&str] = &["X509 CRL"];
    const NOUN: &str = "certificate revocation list";
}

#[derive(Args)]
pub struct ListRequest {
    /// The authority's private key: a path, or the key itself.
    signing_private_key: Value,
    /// The entries, each with a `certificate` or a `serial_number`, and optionally `not_after`,
    /// `revocation_date` and `extensions`.
    revoked: Vec<Map>,
    /// The authority's certificate.
    signing_cert: Value,
    /// The passphrase of the authority's key.
    signing_private_key_passphrase: Option<String>,
    /// Keeps the entries of certificates that have expired.
    include_expired: bool,
    /// Days until the next list is due.
    #[default(100)]
    days_valid: f64,
    /// The digest to sign with.
    #[default("sha256")]
    pub digest: String,
    /// `pem` or `der`.
    #[default("pem")]
    pub encoding: String,
    /// The list's extensions by name. `cRLNumber: auto` counts up with each new list.
    #[default]
    extensions: Map,
}

impl ListRequest {
    pub fn authority(&self) -> Result<certificate::Body> {
        Ok(certificate::load(&self.signing_cert)?.contents)
    }

    /// Entries that `previous` has keep their dates. With `auto`, its number rises by `step`.
    pub fn issue(&self, previous: Option<&Crl>, step: u64) -> Result<Crl> {
        let key = PrivateKey::load(
            &self.signing_private_key,
            self.signing_private_key_passphrase.as_deref(),
        )?;
        let (authority, pen) =
            (self.authority()?, Pen { key, digest: Digest::named(&self.digest)? });
        if authority.key != pen.key.public().info()? {
            bail!("Signing private key does not match the certificate's public key");
        }
        let mut arguments = self.extensions.clone();
        if let Some(number) = arguments.get_mut("cRLNumber").filter(|number| **number == "auto") {
            let last =
                previous.and_then(|list| extension::find::<u64>(extensions(list), "cRLNumber"));
            *number = last.unwrap_or(0).saturating_add(step).into();
        }
        let parties = Parties {
            subject_key: None,
            issuer_key: Some(&authority.key),
            issuer: Some(&authority),
        };
        let known = previous.map(entries_by_serial).unwrap_or_default();
        let entries = self.revoked.iter().filter_map(|entry| self.entry(entry, &known).transpose());
        pen.sign(TbsCertList {
            version: Version::V2,
            signature: pen.algorithm()?,
            issuer: authority.subject.clone(),
            this_update: in_days(0.0)?,
            next_update: Some(in_days(self.days_valid)?),
            revoked_certificates: Some(entries.collect::<Result<Vec<_>>>()?)
                .filter(|it| !it.is_empty()),
            crl_extensions: build_extensions(Place::List, &arguments, &parties)?,
        })
    }

    /// `None` for a certificate that has expired.
    fn entry(
        &self,
        written: &Map,
        known: &HashMap<String, &RevokedCert>,
    ) -> Result<Option<RevokedCert>> {
        let entry = flattened(written)?;
        let time = |name| entry.get(name).map(|time| parse_time(&time.to_string())).transpose();
        let (serial_number, not_after) =
            match (entry.get("certificate"), entry.get("serial_number")) {
                (Some(given), _) => {
                    let revoked = certificate::load(given)?.contents;
                    (revoked.serial_number, Some(revoked.validity.not_after))
                }
                (None, serial) => (
                    parse_serial(serial.context(|| "Need serial_number or certificate")?)?,
                    time("not_after")?,
                ),
            };
        if !self.include_expired
            && not_after.map(|end| is_within(end, 0.0)).transpose()? == Some(true)
        {
            return Ok(None);
        }
        let earlier = known.get(&show_serial(&serial_number)).map(|entry| entry.revocation_date);
        let revocation_date =
            time("revocation_date")?.or(earlier).map_or_else(|| in_days(0.0), Ok)?;
        let mut arguments: Map =
            Value::from(entry.get("extensions")).to().context(|| "extensions")?;
        arguments.extend(entry.get("reason").map(|reason| ("CRLReason", reason)));
        let crl_entry_extensions =
            build_extensions(Place::ListEntry, &arguments, &Parties::default())?;
        Ok(Some(RevokedCert { serial_number, revocation_date, crl_entry_extensions }))
    }
}

/// Before `x509_v2`, an entry was a label with a list of one-key maps.
fn flattened(entry: &Map) -> Result<Map> {
    match entry.values().next().filter(|only| entry.len() == 1 && only.as_list().is_some()) {
        Some(fields) => Ok(fields.to::<OneOrMany<Map>>()?.iter().flatten().collect()),
        None => Ok(entry.clone()),
    }
}

fn build_extensions(
    place: Place,
    arguments: &Map,
    parties: &Parties<'_>,
) -> Result<Option<Vec<Extension>>> {
    let is_known = |name: &&Value| KINDS.iter().any(|kind| **name == kind.name && kind.fits(place));
    for name in arguments.keys().filter(|name| !is_known(name)) {
        tracing::warn!("Ignoring invalid CRL extension: {name}");
    }
    Ok(Some(extension::build_all(place, arguments, parties)?).filter(|built| !built.is_empty()))
}

pub fn extensions(list: &Crl) -> &[Extension] {
    list.contents.crl_extensions.as_deref().unwrap_or_default()
}

pub fn entries(list: &Crl) -> impl Iterator<Item = (String, &RevokedCert)> {
    list.contents
        .revoked_certificates
        .iter()
        .flatten()
        .map(|it| (show_serial(&it.serial_number), it))
}

pub fn entries_by_serial(list: &Crl) -> HashMap<String, &RevokedCert> {
    entries(list).collect()
}

pub fn describe(list: &Crl) -> Result<Map> {
    let entry = |(serial, entry): (String, &RevokedCert)| {
        let extensions =
            extension::describe_all(entry.crl_entry_extensions.as_deref().unwrap_or_default())?;
        let fields = map! { "revocation_date" => show_time(entry.revocation_date), "extensions" => extensions };
        Ok((serial.replace(':', ""), fields))
    };
    Ok(map! {
        "issuer" => name::to_map(&list.contents.issuer),
        "last_update" => show_time(list.contents.this_update),
        "next_update" => list.contents.next_update.map(show_time),
        "revoked_certificates" => entries(list).map(entry).collect::<Result<Map>>()?,
        "extensions" => extension::describe_all(extensions(list))?,
        "signature_algorithm" => list.algorithm_name(),
    })
}
