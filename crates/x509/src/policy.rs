//! Signing policies, and the two ends of asking another minion to sign.

use std::path::PathBuf;

use api::{Args, Context, Ctx, Error, Probe, Result, bail};
use value::{Map, OneOrMany, Value, list};

use crate::certificate::{self, Certificate};
use crate::csr::Csr;
use crate::extension::Place;
use crate::input::{self, Encoding};
use crate::request::Request;
use crate::text::show_serial;
use crate::{key, name};

const SETTING: &str = "x509_signing_policies";
const SECRETS: [&str; 4] = [
    "private_key",
    "private_key_passphrase",
    "signing_private_key",
    "signing_private_key_passphrase",
];

/// Who signs a certificate.
#[derive(Args)]
pub struct Authority {
    /// The minion that is to sign it, through the master's `peer` setting.
    pub ca_server: Option<String>,
    /// The entry of the signer's `x509_signing_policies` whose values replace those given here.
    pub signing_policy: Option<String>,
}

impl Authority {
    /// The policy; from another minion it comes without its secrets.
    pub fn policy(&self, cx: &Ctx) -> Result<Request> {
        match (&self.ca_server, &self.signing_policy) {
            (Some(server), _) => {
                Request::new(self.ask(cx, server, Map::new(), true)?.to()?, Place::Certificate)
            }
            (None, Some(name)) => local(cx, name)?
                .context(|| format!("There is no signing policy '{name}' in {SETTING}")),
            (None, None) => Ok(Request::default()),
        }
    }

    pub fn issue(&self, cx: &Ctx, request: &Request) -> Result<Certificate> {
        let Some(server) = &self.ca_server else {
            return issue_here(cx, &under(self.policy(cx)?, request.clone()));
        };
        let answer = self.ask(cx, server, for_travel(request)?, false)?;
        let issued = input::literal(&answer).and_then(|bytes| Certificate::decode(&bytes));
        Ok(issued.context(|| "ca_server did not return a certificate")?.0)
    }

    fn ask(&self, cx: &Ctx, server: &str, request: Map, policy_only: bool) -> Result<Value> {
        let policy = self.signing_policy.as_ref().context(
            || "signing_policy must be specified to request a certificate from a remote ca_server",
        )?;
        let args = Args::new().arg(server).arg("x509.sign_remote_certificate");
        let answers = cx.call(
            "publish.publish",
            args.with("arg", list![policy, request, policy_only]).with("timeout", 60),
        )?;
        let answer = answers.as_map().and_then(|answers| answers.values().next()).context(|| {
            "ca_server did not respond. Salt master must permit peers to call the sign_remote_certificate function."
        })?;
        let errors = answer.get("errors").and_then(Value::as_list).unwrap_or_default();
        if !errors.is_empty() {
            bail!(
                "ca_server reported errors:\n{}",
                errors.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
            );
        }
        answer
            .get("data")
            .cloned()
            .context(|| format!("Received invalid return value from ca_server: {answer}"))
    }
}

/// The request with its files read, and without its private keys.
fn for_travel(request: &Request) -> Result<Map> {
    let mut arguments = request.0.clone();
    arguments.retain(|name, _| !SECRETS.iter().any(|secret| name == secret));
    arguments.insert(
        "days_valid",
        request.given("days_valid").cloned().unwrap_or(request.days_valid()?.into()),
    );
    if let Some(key) = request.public_key()? {
        arguments.insert("public_key", key::public_pem(&key)?);
    }
    if let Some(csr) = request.given("csr") {
        arguments.insert("csr", Csr::load(csr)?.encode(Encoding::Pem)?.into_value(false));
    }
    Ok(arguments)
}

/// This minion's policy of that name: from pillar, or else as `config.get` finds it.
fn local(cx: &Probe, name: &str) -> Result<Option<Request>> {
    let named =
        |policies: Option<&Value>| policies?.get(name).filter(|policy| policy.is_truthy()).cloned();
    let found = named(cx.pillar()?.get(SETTING)).or_else(|| named(cx.config().opts().get(SETTING)));
    let Some(written) = found.or_else(|| named(cx.grain(SETTING).as_ref())) else {
        return Ok(None);
    };
    let parts: OneOrMany<Map> = written.to().context(|| format!("{SETTING}:{name}"))?;
    Request::new(parts.iter().flatten().collect(), Place::Certificate).map(Some)
}

/// The request with the policy laid over it.
pub fn under(Request(mut policy): Request, Request(mut request): Request) -> Request {
    if name::ATTRIBUTES.iter().any(|attribute| policy.contains_key(attribute.0)) {
        request.remove("subject");
    }
    if policy.contains_key("days_valid") {
        request.remove("not_after");
    }
    match (policy.get_mut("subject"), request.get("subject")) {
        (Some(Value::Map(fixed)), Some(Value::Map(asked))) => {
            *fixed = asked.iter().chain(&*fixed).collect()
        }
        (Some(fixed @ Value::List(_)), Some(Value::List(asked))) => {
            *fixed = fixed.as_list().unwrap_or_default().iter().chain(asked.iter()).collect();
        }
        _ => {}
    }
    request.extend(policy);
    Request(request)
}

fn issue_here(cx: &Ctx, request: &Request) -> Result<Certificate> {
    let issued = request.issue()?;
    if let Some(folder) = request.get::<PathBuf>("copypath")? {
        let common_name = name::to_map(&issued.contents.subject).remove("CN");
        // The name is the requester's text, and must not lead out of the folder.
        let prefix =
            common_name.filter(|_| request.given("prepend_cn").is_some_and(Value::is_truthy));
        let prefix = prefix.map(|name| format!("{name}-").replace('/', "_")).unwrap_or_default();
        let serial = show_serial(&issued.contents.serial_number).replace(':', "").to_lowercase();
        let path = folder.join(format!("{prefix}{}.crt", serial.trim_start_matches('0')));
        crate::functions::write_private(cx, &path, issued.encode(Encoding::Pem)?.into_bytes())?;
    }
    Ok(issued)
}

/// The authority's end: a certificate in DER, or with `policy_only` the policy without its secrets.
pub fn serve(cx: &Ctx, name: &str, arguments: Map, policy_only: bool) -> Result<Value> {
    let mut policy = local(cx, name)?
        .context(|| "signing_policy must be specified and defined on signing minion")?;
    if let Some(allowed) = policy.0.remove("minions") {
        check_caller(cx, &allowed.to::<String>().context(|| "minions")?)?;
    }
    if !policy_only {
        return Ok(Value::bytes(issue_here(cx, &under(policy, from_stranger(arguments)?))?.der()?));
    }
    if let Some(authority) = policy.given("signing_cert") {
        policy.0.insert("signing_cert", Value::bytes(certificate::load(authority)?.der()?));
    }
    policy.0.retain(|name, _| !SECRETS.iter().any(|secret| name == secret));
    Ok(policy.0.into())
}

/// The caller is whom the master has named in the job, never an argument.
fn check_caller(cx: &Ctx, allowed: &str) -> Result<()> {
    let caller = cx
        .job()
        .published
        .get_str("id")
        .context(|| "minion sending this request could not be identified")?;
    let is_allowed = if allowed.contains('@') {
        let args = Args::new().arg("match.compound_matches").with("arg", list![allowed, caller]);
        let verdict = cx.call("publish.runner", args)?;
        let matched = verdict.get("res").context(|| {
            "Could not check minion match for compound expression. Is this minion allowed to run \
             `match.compound_matches` on the master?"
        })?;
        *matched == caller
    } else {
        pattern::glob::matches(allowed, caller)
    };
    is_allowed
        .then_some(())
        .ok_or_else(|| Error::new("minion not permitted to use specified signing policy"))
}

/// Another minion may not name files on this one: only the policy may.
fn from_stranger(arguments: Map) -> Result<Request> {
    let mut request = Request::new(arguments, Place::Certificate)?;
    if let Some(name) =
        SECRETS.iter().chain(&["copypath"]).find(|name| request.given(name).is_some())
    {
        bail!("'{name}' can be set only in the signing policy");
    }
    for name in ["public_key", "csr", "signing_cert"] {
        if let Some(given) = request.given(name) {
            request.0.insert(name, Value::bytes(input::literal(given).context(|| name)?));
        }
    }
    Ok(request)
}

#[cfg(test)]
mod tests {
    use value::map;

    use super::*;

    #[track_caller]
    fn check(policy: Map, request: Map, expected: &str) {
        let [policy, request] =
            [policy, request].map(|it| Request::new(it, Place::Certificate).unwrap());
        assert_eq!(format!("{:?}", under(policy, request).0), expected);
    }

    #[test]
    fn no_other_spelling_gets_round_a_policy() {
        check(
            map! { "commonName" => "a" },
            map! { "CN" => "b", "subject" => "CN=c" },
            "{'CN': 'a'}",
        );
        check(
            map! { "days_valid" => 1 },
            map! { "not_after" => "2099-01-01 00:00:00" },
            "{'days_valid': 1}",
        );
        check(
            map! { "digest" => "sha512" },
            map! { "algorithm" => "sha1" },
            "{'digest': 'sha512'}",
        );
    }

    #[test]
    fn subjects_of_one_form_are_merged() {
        let subject = |value: Value| map! { "subject" => value };
        check(subject(list!["O=a"]), subject(list!["CN=b"]), "{'subject': ['O=a', 'CN=b']}");
        let asked = subject(map! { "O" => "x", "CN" => "b" }.into());
        check(
            subject(map! { "O" => "a" }.into()),
            asked.clone(),
            "{'subject': {'O': 'a', 'CN': 'b'}}",
        );
        check(subject("O=a".into()), asked, "{'subject': 'O=a'}");
    }

    #[test]
    fn a_requester_cannot_name_the_authoritys_files() {
        let this_file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
        for name in ["copypath", "signing_private_key", "private_key", "public_key", "csr"] {
            let refusal = from_stranger(map! { name => this_file }).err().unwrap();
            assert!(refusal.to_string().contains(name));
        }
    }
}
