//! How values are read from SQLite's columns.

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use value::FromValue;
use value::msgpack::{self, Strings};

pub use crate::columns::{bank_name, digest, micros, pack, time};

/// A msgpack column, read as a `T`.
pub struct Unpacked<T>(pub T);

impl<T: FromValue> FromSql for Unpacked<T> {
    fn column_result(column: ValueRef<'_>) -> FromSqlResult<Self> {
        let value =
            msgpack::decode(column.as_blob()?, Strings::Strict).map_err(FromSqlError::other)?;
        T::from_value(value).map(Self).map_err(FromSqlError::other)
    }
}
