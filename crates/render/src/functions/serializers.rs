//! Salt's serializers, as `slsutil` offers them.

use host::formats::{Format, Options};
use value::{Value, yaml};

use crate::call::Call;
use crate::fault::{self, Fault, Kind, Res};
use crate::filters;
use crate::obj::Obj;

/// A format that needs no live objects, with the call's remaining arguments as its options.
fn plain_format(name: &str, mut call: Call<'_>) -> Res<(Format, Options)> {
    let unknown =
        |error| Fault::of_kind(Kind::Function, format!("Serializer '{name}' not found: {error}"));
    let format = Value::from(name).to().map_err(unknown)?;
    let options = Value::from(call.to_args()?.named).to().map_err(fault::plain)?;
    call.named.clear();
    call.none().map(|()| (format, options))
}

pub fn serialize(mut call: Call<'_>) -> Res<Obj> {
    let (name, value) = (call.take_first("serializer")?, call.take_first("obj")?);
    match name.expect_str()? {
        "yaml" => dump_yaml(&value, call).map(Obj::from),
        "json" => filters::dump_json(&value, call, false).map(Obj::from),
        other => {
            let (format, options) = plain_format(other, call)?;
            let bytes = format.write(&value.to_value()?, &options, true)?;
            Ok(match format {
                Format::Msgpack => Obj::Bytes(bytes.into()),
                // Only a file gets a last line break of its own.
                _ => Value::text_or_bytes(bytes.strip_suffix(b"\n").unwrap_or(&bytes)).into(),
            })
        }
    }
}

fn dump_yaml(value: &Obj, call: Call<'_>) -> Res<String> {
    let [flow, unicode, indent, width, sort_keys, start, end] = call.bind([
        "default_flow_style",
        "allow_unicode",
        "indent",
        "width",
        "sort_keys",
        "explicit_start",
        "explicit_end",
    ])?;
    let usual = yaml::Style::SERIALIZER;
    let style = yaml::Style {
        flow: match flow.some().map(Obj::is_true).transpose()? {
            Some(true) => yaml::Flow::Always,
            Some(false) => yaml::Flow::Never,
            None => usual.flow,
        },
        allow_unicode: unicode.flag()?,
        indent: indent.size_or(usual.indent)?,
        width: usize::try_from(width.int_or(usual.width as i128)?).unwrap_or(usize::MAX),
        sort_keys: sort_keys.flag_or(true)?,
        sort_ordered: sort_keys.flag_or(true)?,
        explicit_start: start.flag()?,
        explicit_end: end.flag()?,
    };
    let text = yaml::dump_bare(value.dumpable()?, &style);
    Ok(text.strip_suffix("\n...").unwrap_or(&text).into())
}

pub fn deserialize(mut call: Call<'_>) -> Res<Obj> {
    let (name, data) = (call.take_first("serializer")?, call.take_first("stream_or_string")?);
    let (format, options) = plain_format(name.expect_str()?, call)?;
    if format != Format::Yaml {
        return Ok(format.read(data.expect_bytes()?, &options)?.into());
    }
    let text = std::str::from_utf8(data.expect_bytes()?).map_err(fault::plain)?;
    let stock = yaml::Options { rules: yaml::Rules::Stock, ordered: false };
    yaml::load_with(text, stock).map(Obj::from).map_err(fault::plain)
}
