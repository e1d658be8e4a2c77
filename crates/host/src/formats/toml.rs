//! Data to and from TOML.

use api::{Result, bail};
use value::{Map, Value};

pub fn write(table: &Map) -> Result<String> {
    Ok(to_table(table)?.to_string())
}

pub fn read(text: &str) -> Result<Value> {
    Ok(from_toml(toml::Value::Table(text.parse()?)))
}

/// TOML has no null, so such keys are left out.
fn to_table(table: &Map) -> Result<toml::Table> {
    let present = table.iter().filter(|(_, value)| !value.is_null());
    present.map(|(key, value)| Ok((key.to_string(), to_toml(value)?))).collect()
}

fn to_toml(value: &Value) -> Result<toml::Value> {
    Ok(match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(_) => value.to::<i64>()?.into(),
        Value::Float(number) => (*number).into(),
        Value::Str(text) => (**text).into(),
        Value::List(items) | Value::Tuple(items) => {
            items.iter().map(to_toml).collect::<Result<Vec<_>>>()?.into()
        }
        Value::Map(table) => to_table(table)?.into(),
        Value::Null | Value::Bytes(_) => {
            bail!("TOML cannot hold a value of type {}", value.type_name())
        }
    })
}

fn from_toml(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(from_toml).collect(),
        toml::Value::Table(table) => {
            Map::from_iter(table.into_iter().map(|(key, value)| (key, from_toml(value)))).into()
        }
    }
}
