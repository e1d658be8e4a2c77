//! The `certificatePolicies` extension.

use api::Result;
use der::asn1::{Any, Ia5StringRef, ObjectIdentifier};
use der::{Decode, Encode, Sequence, Tag, Tagged};
use value::{Map, OneOrMany, Value, map};
use x509_cert::ext::pkix::certpolicy::{PolicyInformation, PolicyQualifierInfo};

use super::Parties;
use super::written::Written;
use crate::name::text_of;
use crate::text::{oid, parse_oid};

const PRACTICE_STATEMENT: ObjectIdentifier = oid("1.3.6.1.5.5.7.2.1");
const USER_NOTICE: ObjectIdentifier = oid("1.3.6.1.5.5.7.2.2");

/// Its text may be of any of four string types.
#[derive(Sequence)]
struct NoticeReference {
    organization: Any,
    numbers: Vec<u64>,
}

pub fn build(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let policy = |(identifier, qualifiers): (String, Value)| {
        let qualifiers = qualifiers.as_list().unwrap_or_default().iter().map(qualifier);
        let policy_qualifiers =
            Some(qualifiers.collect::<Result<Vec<_>>>()?).filter(|it| !it.is_empty());
        Ok(PolicyInformation { policy_identifier: parse_oid(&identifier)?, policy_qualifiers })
    };
    Ok(written.pairs(':').into_iter().map(policy).collect::<Result<Vec<_>>>()?.to_der()?)
}

/// A URL is a practice statement, and a map is a notice.
fn qualifier(written: &Value) -> Result<PolicyQualifierInfo> {
    if let Some(url) = written.as_str() {
        let qualifier = Some(Ia5StringRef::new(url)?.into());
        return Ok(PolicyQualifierInfo { policy_qualifier_id: PRACTICE_STATEMENT, qualifier });
    }
    let fields = Written::new(written).fields(&["organization", "noticeNumbers", "text"])?;
    let utf8 = |text: String| Any::new(Tag::Utf8String, text.into_bytes());
    let (numbers, mut notice) = (fields.get::<OneOrMany<u64>>("noticeNumbers")?.0, Vec::new());
    if !numbers.is_empty() {
        notice.push(Any::encode_from(&NoticeReference {
            organization: utf8(fields.get("organization")?)?,
            numbers,
        })?);
    }
    notice.extend(fields.get::<Option<String>>("text")?.map(utf8).transpose()?);
    Ok(PolicyQualifierInfo {
        policy_qualifier_id: USER_NOTICE,
        qualifier: Some(Any::encode_from(&notice)?),
    })
}

pub fn describe(der: &[u8]) -> Result<Map> {
    let policy = |policy: PolicyInformation| {
        let qualifiers =
            policy.policy_qualifiers.into_iter().flatten().filter_map(|it| it.qualifier);
        let qualifiers = qualifiers.map(|it| describe_qualifier(&it)).collect::<Result<Value>>()?;
        Ok(map! { policy.policy_identifier.to_string() => qualifiers })
    };
    Ok(map! { "value" => Vec::from_der(der)?.into_iter().map(policy).collect::<Result<Value>>()? })
}

fn describe_qualifier(qualifier: &Any) -> Result<Map> {
    if qualifier.tag() != Tag::Sequence {
        return Ok(map! { "practice_statement" => text_of(qualifier) });
    }
    let (references, texts): (Vec<_>, Vec<_>) = qualifier
        .decode_as::<Vec<Any>>()?
        .into_iter()
        .partition(|part| part.tag() == Tag::Sequence);
    let reference = references.first().map(Any::decode_as::<NoticeReference>).transpose()?;
    Ok(map! {
        // Salt's spelling, which scripts match.
        "organizataion" => reference.as_ref().map(|it| text_of(&it.organization)),
        "notice_numbers" => reference.map(|it| it.numbers),
        "explicit_text" => texts.first().map(text_of),
    })
}
