//! Salt's serializers, as `slsutil` offers them.

use value::{Value, json, msgpack, yaml};

use crate::call::Call;
use crate::fault::{self, Fault, Kind, Res};
use crate::filters;
use crate::obj::Obj;

fn unknown(name: &str) -> Fault {
    let message = format!("Serializer '{name}' not found. Sylvite has yaml, json and msgpack.");
    Fault::of_kind(Kind::Function, message)
}

pub fn serialize(mut call: Call<'_>) -> Res<Obj> {
    let (name, value) = (call.take_first("serializer")?, call.take_first("obj")?);
    match name.expect_str()? {
        "yaml" => dump_yaml(&value, call).map(Obj::from),
        "json" => filters::dump_json(&value, call, false).map(Obj::from),
        "msgpack" => {
            call.none().and(value.to_value()).map(|it| Obj::Bytes(msgpack::encode(&it).into()))
        }
        other => Err(unknown(other)),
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

pub fn deserialize(name: &str, bytes: &[u8]) -> Res<Value> {
    let text = || std::str::from_utf8(bytes).map_err(fault::plain);
    let stock = yaml::Options { rules: yaml::Rules::Stock, ordered: false };
    match name {
        "yaml" => yaml::load_with(text()?, stock).map_err(fault::plain),
        "json" => json::load(text()?).map_err(fault::plain),
        "msgpack" => msgpack::decode(bytes, msgpack::Strings::Strict).map_err(fault::plain),
        other => Err(unknown(other)),
    }
}
