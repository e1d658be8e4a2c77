//! What a certificate is asked to be, and the certificate that follows from it.
//!
//! A request stays a map of arguments, because a policy is laid over it and it travels to the
//! authority in that form.

use api::{Context, Error, Result, bail};
use value::{FromValue, Map, Value};
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::time::Validity;
use x509_cert::{SubjectPublicKeyInfo, Version};

use crate::certificate::{self, Body, Certificate};
use crate::csr::{self, Csr};
use crate::extension::{self, KINDS, Parties, Place};
use crate::key::{PrivateKey, PublicKey};
use crate::signed::{Digest, Pen};
use crate::text::{in_days, parse_serial, parse_time, random_serial};
use crate::{input, name};

/// What the arguments other than attributes and extensions are called.
const ARGUMENTS: &[&str] = &[
    "copypath",
    "csr",
    "days_valid",
    "digest",
    "minions",
    "not_after",
    "not_before",
    "prepend_cn",
    "private_key",
    "private_key_passphrase",
    "public_key",
    "serial_number",
    "signing_cert",
    "signing_private_key",
    "signing_private_key_passphrase",
    "subject",
];

/// Salt 3008's default.
const DAYS_VALID: f64 = 365.0;

#[derive(Clone, Default)]
pub struct Request(pub Map);

/// What of a certificate does not change from one issue to the next.
pub struct Draft {
    pub subject: Name,
    pub key: SubjectPublicKeyInfo,
    pub extensions: Vec<Extension>,
    /// `None` for one that signs itself.
    pub authority: Option<Certificate>,
}

impl Draft {
    pub fn issuer(&self) -> &Name {
        self.authority.as_ref().map_or(&self.subject, |authority| &authority.contents.subject)
    }
}

impl Request {
    /// Gives the arguments their present names, and warns of any that mean nothing here.
    pub fn new(arguments: Map, place: Place) -> Result<Self> {
        let arguments: Map =
            arguments.into_iter().map(|(name, it)| (present_name(&name.to_string()), it)).collect();
        for (name, _) in arguments.iter().filter(|(_, value)| !value.is_null()) {
            let name = name.to_string();
            let is_known = ARGUMENTS.contains(&name.as_str())
                || name::ATTRIBUTES.iter().any(|attribute| attribute.0 == name)
                || KINDS.iter().any(|kind| kind.name == name && kind.fits(place));
            if ["nsComment", "nsCertType"].contains(&name.as_str()) {
                bail!("{name} is currently not implemented.");
            } else if !is_known && !name.starts_with("__") {
                tracing::warn!("x509 makes no use of '{name}' here");
            }
        }
        Ok(Self(arguments))
    }

    /// `None` too for one that is there without a value.
    pub fn given(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null() && **value != "")
    }

    pub fn get<T: FromValue>(&self, name: &str) -> Result<Option<T>> {
        self.given(name).map(Value::to).transpose().context(|| name)
    }

    pub fn digest(&self) -> Result<Digest> {
        Digest::named(self.get::<String>("digest")?.as_deref().unwrap_or("sha256"))
    }

    /// The key that the argument `name` gives, with the passphrase in `<name>_passphrase`.
    pub fn private_key(&self, name: &str) -> Result<Option<PrivateKey>> {
        let passphrase = self.get::<String>(&format!("{name}_passphrase"))?;
        self.given(name).map(|key| PrivateKey::load(key, passphrase.as_deref())).transpose()
    }

    pub fn subject(&self) -> Result<Name> {
        name::parse(
            self.given("subject").filter(|it| it.is_truthy()).unwrap_or(&self.0.clone().into()),
        )
    }

    /// The key to be certified, unless it is to come from the `csr`.
    pub fn public_key(&self) -> Result<Option<SubjectPublicKeyInfo>> {
        match (self.private_key("private_key")?, self.given("public_key")) {
            (Some(private), _) => private.public().info().map(Some),
            (None, Some(public)) => PublicKey::decode(&input::bytes(public)?)?.info().map(Some),
            (None, None) => Ok(None),
        }
    }

    pub fn draft(&self) -> Result<Draft> {
        let authority = self.given("signing_cert").map(certificate::load).transpose()?;
        let csr = self.given("csr").map(Csr::load).transpose()?;
        let key = match &authority {
            None => self.pen()?.key.public().info()?,
            Some(_) => self.public_key()?.or_else(|| Some(csr.as_ref()?.contents.public_key.clone())).context(|| {
                "This certificate is not self-signed (signing_cert is set) and thus needs public_key, \
                 private_key or csr to derive public key to sign"
            })?,
        };
        let issuer = authority.as_ref().map(|authority| &authority.contents);
        let parties = Parties {
            subject_key: Some(&key),
            issuer_key: Some(issuer.map_or(&key, |it| &it.key)),
            issuer,
        };
        let mut extensions = extension::build_all(Place::Certificate, &self.0, &parties)?;
        let asked = csr.as_ref().map(csr::extensions).transpose()?.unwrap_or_default();
        // An argument without a value keeps the extension out, as a policy may want.
        for kind in
            KINDS.iter().filter(|kind| kind.fits(Place::Request) && !self.0.contains_key(kind.name))
        {
            extensions.extend(asked.iter().find(|it| it.extn_id == kind.oid).cloned());
        }
        Ok(Draft { subject: self.subject()?, key, extensions, authority })
    }

    pub fn issue(&self) -> Result<Certificate> {
        let (pen, draft) = (self.pen()?, self.draft()?);
        let signer = pen.key.public().info()?;
        if draft.authority.as_ref().is_some_and(|authority| authority.contents.key != signer) {
            bail!("Signing private key does not match the certificate's public key");
        }
        pen.sign(Body {
            version: Version::V3,
            serial_number: self.given("serial_number").map_or_else(random_serial, parse_serial)?,
            signature: pen.algorithm()?,
            issuer: draft.issuer().clone(),
            validity: self.validity()?,
            subject: draft.subject,
            key: draft.key,
            issuer_unique_id: None,
            subject_unique_id: None,
            extensions: Some(draft.extensions).filter(|extensions| !extensions.is_empty()),
        })
    }

    fn pen(&self) -> Result<Pen> {
        let key = self.private_key("signing_private_key")?.ok_or_else(|| {
            Error::invocation(
                "Creating a certificate locally at least requires a signing private key.",
            )
        })?;
        Ok(Pen { key, digest: self.digest()? })
    }

    pub fn days_valid(&self) -> Result<f64> {
        Ok(self.get("days_valid")?.unwrap_or(DAYS_VALID))
    }

    fn validity(&self) -> Result<Validity> {
        let time = |name, days| {
            self.get::<String>(name)?.map_or_else(|| in_days(days), |it| parse_time(&it))
        };
        let (start, end) = (time("not_before", 0.0)?, time("not_after", self.days_valid()?)?);
        if end.to_unix_duration() < start.to_unix_duration() {
            bail!("The not valid after date must be after the not valid before date.");
        }
        Ok(Validity::new(start, end))
    }
}

fn present_name(name: &str) -> String {
    let attribute = name::ATTRIBUTES.iter().find(|it| it.2.contains(&name)).map(|it| it.0);
    let extension = KINDS.iter().find(|kind| kind.old_name == name).map(|kind| kind.name);
    attribute.or(extension).or((name == "algorithm").then_some("digest")).unwrap_or(name).into()
}
