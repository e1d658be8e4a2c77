//! Distinguished names.

use api::{Context, Result, bail};
use der::asn1::{Any, Ia5StringRef, ObjectIdentifier, PrintableStringRef};
use der::{Decode, Encode, Tag, Tagged};
use sha1::{Digest, Sha1};
use value::{Map, Value};
use x509_cert::attr::AttributeTypeAndValue as Attribute;
use x509_cert::name::{Name, RdnSequence, RelativeDistinguishedName as Rdn};

use crate::text::{oid, pretty_hex};

const COUNTRY: ObjectIdentifier = oid("2.5.4.6");
const MAIL: ObjectIdentifier = oid("1.2.840.113549.1.9.1");
const SERIAL_NUMBER: ObjectIdentifier = oid("2.5.4.5");
const DOMAIN_COMPONENT: ObjectIdentifier = oid("0.9.2342.19200300.100.1.25");

/// The attributes that are arguments of their own, in the order that they take in a name, each
/// with its older names.
pub const ATTRIBUTES: [(&str, ObjectIdentifier, &[&str]); 12] = [
    ("C", COUNTRY, &[]),
    ("ST", oid("2.5.4.8"), &["stateOrProvinceName"]),
    ("L", oid("2.5.4.7"), &["localityName"]),
    ("STREET", oid("2.5.4.9"), &[]),
    ("O", oid("2.5.4.10"), &["organizationName"]),
    ("OU", oid("2.5.4.11"), &["organizationUnitName"]),
    ("CN", oid("2.5.4.3"), &["commonName"]),
    ("MAIL", MAIL, &["Email", "emailAddress"]),
    ("SN", oid("2.5.4.4"), &["surname"]),
    ("GN", oid("2.5.4.42"), &["givenName"]),
    ("UID", oid("0.9.2342.19200300.100.1.1"), &[]),
    ("SERIALNUMBER", SERIAL_NUMBER, &["serialNumber"]),
];

/// RFC 4514 has short names for only some attributes.
const RFC_4514_NAMES: [&str; 8] = ["C", "ST", "L", "STREET", "O", "OU", "CN", "UID"];

/// `written` is an RFC 4514 string, a list of its parts, or a map of attributes.
pub fn parse(written: &Value) -> Result<Name> {
    let parts: Result<Vec<Rdn>> = match written {
        Value::Str(text) => {
            let parts: RdnSequence = text
                .parse()
                .ok()
                .context(|| format!("Failed parsing rfc4514 dirName string: {text}"))?;
            parts.iter().map(retyped).collect()
        }
        Value::List(parts) | Value::Tuple(parts) => {
            parts.iter().map(|it| parse_part(&it.to_string())).collect()
        }
        Value::Map(map) => {
            let given =
                ATTRIBUTES.iter().filter_map(|(name, oid, _)| Some((*oid, map.get(*name)?)));
            let given = given.filter(|(_, value)| !value.is_null());
            given
                .map(|(oid, value)| Ok(vec![attribute(oid, &value.to::<String>()?)?].try_into()?))
                .collect()
        }
        _ => bail!("Need string, list or dict to parse distinguished names"),
    };
    Ok(Name::from_der(&RdnSequence::from(parts?).to_der()?)?)
}

pub fn parse_part(text: &str) -> Result<Rdn> {
    let parts: Option<RdnSequence> = text.parse().ok();
    let only =
        parts.as_ref().filter(|parts| parts.len() == 1).and_then(|parts| parts.iter().next());
    retyped(only.context(|| format!("Failed parsing rdn string: {text}"))?)
}

fn retyped(part: &Rdn) -> Result<Rdn> {
    let attributes = part.iter().map(|it| attribute(it.oid, &text_of(&it.value)));
    Ok(attributes.collect::<Result<Vec<_>>>()?.try_into()?)
}

fn attribute(oid: ObjectIdentifier, text: &str) -> Result<Attribute> {
    let value = match oid {
        COUNTRY if text.len() != 2 => bail!("A country is a code of two letters, not '{text}'"),
        COUNTRY | SERIAL_NUMBER => PrintableStringRef::new(text).map(Any::from),
        MAIL | DOMAIN_COMPONENT => Ia5StringRef::new(text).map(Any::from),
        _ => Any::new(Tag::Utf8String, text.as_bytes()),
    };
    Ok(Attribute { oid, value: value.context(|| format!("'{text}' cannot stand in a name"))? })
}

/// The text of any of ASN.1's string types.
pub fn text_of(value: &Any) -> String {
    if value.tag() != Tag::BmpString {
        return String::from_utf8_lossy(value.value()).into();
    }
    let units: Vec<_> =
        value.value().as_chunks().0.iter().map(|pair| u16::from_be_bytes(*pair)).collect();
    String::from_utf16_lossy(&units)
}

/// The RFC 4514 string. Names are compared by it, since a string's ASN.1 type does not count.
pub fn show(name: &Name) -> String {
    let mut parts: Vec<_> = name.iter_rdn().map(show_part).collect();
    parts.reverse();
    parts.join(",")
}

pub fn show_part(part: &Rdn) -> String {
    let shown = |it: &Attribute| {
        let known = ATTRIBUTES
            .iter()
            .find(|(name, oid, _)| *oid == it.oid && RFC_4514_NAMES.contains(name));
        let name = known.map(|known| known.0).or((it.oid == DOMAIN_COMPONENT).then_some("DC"));
        format!(
            "{}={}",
            name.map_or_else(|| it.oid.to_string(), Into::into),
            escaped(&text_of(&it.value))
        )
    };
    part.iter().map(shown).collect::<Vec<_>>().join("+")
}

fn escaped(text: &str) -> String {
    let escape = |(at, c): (usize, char)| match c {
        '\0' => "\\00".into(),
        '\\' | '"' | '+' | ',' | ';' | '<' | '>' => format!("\\{c}"),
        '#' | ' ' if at == 0 => format!("\\{c}"),
        ' ' if at + 1 == text.len() => "\\ ".into(),
        _ => c.to_string(),
    };
    text.char_indices().map(escape).collect()
}

/// The first value of each attribute that has a short name.
pub fn to_map(name: &Name) -> Map {
    let value = |oid| name.iter().find(|it| it.oid == oid).map(|it| text_of(&it.value));
    let found = ATTRIBUTES.iter().filter_map(|(short, oid, _)| Some((*short, value(*oid)?)));
    found.collect::<Map>().with_ordered(true)
}

/// The first four bytes of its SHA-1, as a little-endian number.
pub fn hash(name: &Name) -> Result<String> {
    let digest = Sha1::digest(name.to_der()?);
    Ok(pretty_hex(&[digest[3], digest[2], digest[1], digest[0]]))
}

#[cfg(test)]
mod tests {
    use value::{list, map};

    use super::*;

    #[test]
    fn every_way_of_writing_a_name_gives_the_same() {
        let string = r"CN=www,O=Acme\, Inc.,C=DE";
        let attributes = map! { "CN" => "www", "C" => "DE", "O" => "Acme, Inc." };
        let names = [string.into(), list!["C=DE", r"O=Acme\, Inc.", "CN=www"], attributes.into()];
        let names = names.map(|written| parse(&written).unwrap());
        assert!(names.iter().all(|name| *name == names[0] && show(name) == string));
        assert!(
            parse(&map! { "C" => "Germany" }.into()).is_err() && parse(&"nonsense".into()).is_err()
        );
    }
}
