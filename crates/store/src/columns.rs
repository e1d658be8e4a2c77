//! How values are kept in columns, in either database.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use digest::HashType;
use value::{Value, msgpack};

use crate::Bank;

pub fn pack(value: impl Into<Value>) -> Vec<u8> {
    msgpack::encode(&value.into())
}

pub fn micros(time: SystemTime) -> i64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_micros().try_into().unwrap_or(i64::MAX)
}

pub fn time(micros: i64) -> SystemTime {
    UNIX_EPOCH + Duration::from_micros(micros.try_into().unwrap_or_default())
}

pub fn digest(secret: &str) -> String {
    HashType::Sha256.hex(secret.as_bytes())
}

pub fn bank_name(bank: Bank) -> &'static str {
    match bank {
        Bank::Grains => "grains",
        Bank::Pillar => "pillar",
    }
}
