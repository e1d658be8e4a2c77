//! Times, serial numbers and object identifiers, as they are written in states and results.

use std::time::Duration;

use api::{Context, Result};
use der::DateTime;
use der::asn1::ObjectIdentifier;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use value::Value;
use x509_cert::serial_number::SerialNumber;
use x509_cert::time::Time;

const TIME_FORMAT: &str = "%Y-%m-%d %H:%M:%S";

pub const fn oid(dotted: &str) -> ObjectIdentifier {
    ObjectIdentifier::new_unwrap(dotted)
}

pub fn parse_oid(dotted: &str) -> Result<ObjectIdentifier> {
    ObjectIdentifier::new(dotted.trim()).ok().context(|| format!("Invalid oid: {dotted}"))
}

/// `AB:0C`.
pub fn pretty_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":")
}

pub fn parse_hex(text: &str) -> Option<Vec<u8>> {
    hex::decode(text.replace(':', "")).ok()
}

/// A number, or hex with or without colons.
pub fn parse_serial(written: &Value) -> Result<SerialNumber> {
    let bytes = match written {
        Value::Int(number) if *number > 0 => Some(number.to_be_bytes().into()),
        Value::Str(text) => parse_hex(text),
        Value::Bytes(bytes) => Some(bytes.to_vec()),
        _ => None,
    };
    let serial = bytes.filter(|it| !it.is_empty()).and_then(|bytes| SerialNumber::new(&bytes).ok());
    serial.context(|| format!("Could not parse serial number {written}"))
}

/// 159 bits: the most that RFC 5280 allows.
pub fn random_serial() -> Result<SerialNumber> {
    let mut bytes = [0; 20];
    getrandom::fill(&mut bytes)?;
    bytes[0] >>= 1;
    Ok(SerialNumber::new(&bytes)?)
}

pub fn show_serial(serial: &SerialNumber) -> String {
    match serial.as_bytes() {
        [0, magnitude @ ..] if !magnitude.is_empty() => pretty_hex(magnitude),
        bytes => pretty_hex(bytes),
    }
}

pub fn parse_time(text: &str) -> Result<Time> {
    let time = jiff::civil::DateTime::strptime(TIME_FORMAT, text)
        .and_then(|it| TimeZone::UTC.to_timestamp(it));
    time_of(time.ok().context(|| format!("'{text}' is not a time like 2030-01-31 23:59:00"))?)
}

pub fn in_days(days: f64) -> Result<Time> {
    let later = SignedDuration::try_from_secs_f64(days * 86_400.0)
        .and_then(|it| Timestamp::now().checked_add(it));
    time_of(later.context(|| format!("{days} days from now"))?)
}

fn time_of(time: Timestamp) -> Result<Time> {
    let seconds =
        u64::try_from(time.as_second()).ok().context(|| "Times before 1970 are not supported")?;
    Ok(DateTime::from_unix_duration(Duration::from_secs(seconds))?.into())
}

pub fn show_time(time: Time) -> String {
    time.to_date_time().to_string().replace('T', " ").replace('Z', "")
}

/// Whether `time` is at most this many days away.
pub fn is_within(time: Time, days: f64) -> Result<bool> {
    Ok(time.to_unix_duration() <= in_days(days)?.to_unix_duration())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serials_are_shown_without_their_sign_byte() {
        let shown = |written: Value| parse_serial(&written).ok().map(|serial| show_serial(&serial));
        assert_eq!(shown(200.into()).unwrap(), "C8");
        assert_eq!(shown("00:ff:01".into()).unwrap(), "FF:01");
        assert_eq!(
            [shown((-1).into()), shown("xyz".into()), shown("11".repeat(30).into())],
            [None, None, None]
        );
    }

    #[test]
    fn times_change_their_encoding_in_2050() {
        let [near, far] =
            ["2049-12-31 23:59:59", "2050-01-01 00:00:00"].map(|it| parse_time(it).unwrap());
        assert!(matches!((near, far), (Time::UtcTime(_), Time::GeneralTime(_))));
        assert_eq!(show_time(far), "2050-01-01 00:00:00");
        assert!(in_days(1e30).is_err());
    }
}
