//! Filters that write and read YAML and JSON.

use value::{Tree, Value, json, yaml};

use super::{Table, plain};
use crate::call::{Arg, Call};
use crate::eval::{Module, Vm};
use crate::fault::{Fault, Res, fail};
use crate::obj::{Dict, Obj};
use crate::output::Output;
use crate::syntax::Format;

pub const FILTERS: Table = &[
    ("yaml", |_, value, call| {
        or_undefined(&value, |it| to_yaml(it, &call.bind(["flow_style"])?[0], true))
    }),
    ("json", |_, value, call| or_undefined(&value, |it| to_json(it, call))),
    ("tojson", |_, value, call| or_undefined(&value, |it| to_html_safe_json(it, call))),
    ("load_yaml", |vm, value, call| load_value(vm, Format::Yaml, value, call)),
    ("load_json", |vm, value, call| load_value(vm, Format::Json, value, call)),
    ("load_text", |vm, value, call| load_value(vm, Format::Text, value, call)),
    ("yaml_dquote", plain!(|value| Ok(double_quoted(&value.text()?, false)))),
    ("yaml_squote", plain!(|value| Ok(single_quoted(&value.text()?)))),
    ("yaml_encode", plain!(|value| yaml_scalar(&value))),
    ("python", plain!(|value| or_undefined(&value, |it| Ok(Obj::Markup(pretty(it)?.into()))))),
    ("pprint", plain!(|value| pretty(&value))),
    ("dict_to_sls_yaml_params", |_, value, call| {
        or_undefined(&value, |it| to_parameters(it, call))
    }),
];

/// An undefined value anywhere inside makes the result undefined, which `default` can then catch.
pub fn or_undefined(value: &Obj, dump: impl FnOnce(&Obj) -> Res<Obj>) -> Res<Obj> {
    let mut undefined = None;
    value.walk(&mut |part| {
        if undefined.is_none() && part.usable().is_err() {
            undefined = Some(part.clone());
        }
        Ok(())
    })?;
    undefined.map_or_else(|| dump(value.dumpable()?), Ok)
}

fn to_yaml(value: &Obj, flow: &Arg<'_>, flow_by_default: bool) -> Res<Obj> {
    let flow = match flow.or(flow_by_default) {
        Obj::None => yaml::Flow::Innermost,
        flag if flag.is_true()? => yaml::Flow::Always,
        _ => yaml::Flow::Never,
    };
    let text = yaml::dump(value, &yaml::Style { flow, ..yaml::Style::BLOCK });
    Ok(Obj::Markup(text.trim().strip_suffix("\n...").unwrap_or(text.trim()).into()))
}

fn to_parameters(value: &Obj, call: Call<'_>) -> Res<Obj> {
    let entries = value.expect_dict()?.entries().into_iter();
    to_yaml(
        &entries.map(|entry| Dict::from_iter([entry])).collect(),
        &call.bind(["flow_style"])?[0],
        false,
    )
}

fn to_json(value: &Obj, call: Call<'_>) -> Res<Obj> {
    let [sort_keys, indent] = call.bind(["sort_keys", "indent"])?;
    let indent = indent.some().map(|_| indent.size()).transpose()?;
    let style = json::Style {
        indent,
        sort_keys: sort_keys.flag_or(true)?,
        ensure_ascii: false,
        separators: None,
    };
    Ok(Obj::Markup(json::dump_with(&value.to_json_value()?, &style).into()))
}

/// `json.dumps` with its keyword arguments.
pub fn dump_json(value: &Obj, call: Call<'_>, ascii_by_default: bool) -> Res<String> {
    let [indent, sort_keys, ensure_ascii, separators] =
        call.bind(["indent", "sort_keys", "ensure_ascii", "separators"])?;
    let separators = separators.some().map(Obj::to_vec).transpose()?;
    let style = json::Style {
        indent: indent.some().map(|_| indent.size()).transpose()?,
        sort_keys: sort_keys.flag()?,
        ensure_ascii: ensure_ascii.flag_or(ascii_by_default)?,
        separators: match separators.as_deref() {
            None => None,
            Some([items, keys]) => Some((items.expect_str()?, keys.expect_str()?)),
            Some(_) => fail!("'separators' must be a pair"),
        },
    };
    Ok(json::dump_with(&value.to_json_value()?, &style))
}

fn to_html_safe_json(value: &Obj, call: Call<'_>) -> Res<Obj> {
    let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
    Ok("<>&'".chars().fold(dump_json(value, call, true)?, escape).into())
}

fn pretty(value: &Obj) -> Res<String> {
    Ok(value::pprint::format(&value.dumpable()?.to_value()?, 1))
}

fn load_value(vm: &Vm, format: Format, value: Obj, call: Call<'_>) -> Res<Obj> {
    call.none()?;
    match (value.downcast::<Module>(), &value) {
        (Some(module), _) => vm.load(format, module.output()),
        (_, Obj::Undefined(_)) => Ok(value),
        _ if format == Format::Text => Ok(value),
        _ => vm
            .load(format, &Output::untraced(String::from_utf8_lossy(value.expect_bytes()?).into())),
    }
}

pub fn load(format: Format, rendered: &Output) -> Res<Value> {
    let refusal = |opening: &str, problem: &str, line: usize| match rendered.location(line) {
        Some(location) => Fault::syntax(format!("{opening}: {problem}")).located(|| Some(location)),
        None => Fault::syntax(format!("{opening}: {problem}, in line {line} of the text")),
    };
    match format {
        Format::Text => Ok(rendered.text.as_str().into()),
        Format::Yaml => yaml::load(&rendered.text).map_err(|error| {
            refusal("Encountered error loading yaml", &error.problem, error.mark.line)
        }),
        Format::Json => json::load(&rendered.text)
            .map_err(|error| refusal("Unable to load json", error.problem, error.line)),
    }
}

/// A YAML string in double quotes, on one line.
pub fn double_quoted(text: &str, keeps_unicode: bool) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}\u{a0}";
    let mut out = String::from('"');
    for c in text.chars() {
        let is_kept = keeps_unicode
            && matches!(c, '\u{a0}'..='\u{2027}' | '\u{202a}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}');
        let name = NAMED.chars().zip("0abtnvfre\"\\NLP_".chars()).find(|(known, _)| *known == c);
        match (name, u32::from(c)) {
            _ if is_kept => out.push(c),
            (Some((_, name)), _) => out.extend(['\\', name]),
            (_, 0x20..0x7f) => out.push(c),
            (_, code @ ..0x100) => out += &format!("\\x{code:02X}"),
            (_, code @ ..0x10000) => out += &format!("\\u{code:04X}"),
            (_, code) => out += &format!("\\U{code:08X}"),
        }
    }
    out + "\""
}

/// In single quotes, a run of line breaks needs one more.
fn single_quoted(text: &str) -> String {
    let mut out = String::from('\'');
    for c in text.chars() {
        let is_doubled = c == '\'' || (c == '\n' && !out.ends_with('\n'));
        out.extend(std::iter::repeat_n(c, 1 + usize::from(is_doubled)));
    }
    out + "'"
}

fn yaml_scalar(value: &Obj) -> Res<String> {
    match (value.as_str(), value.scalar()) {
        (Some(text), _) => Ok(double_quoted(text, false)),
        (_, Some(scalar)) => Ok(yaml::dump(&scalar, &yaml::Style::FLOW).lines().take(1).collect()),
        _ => Err(value.misfit(|kind| {
            format!("yaml_encode() only works with YAML scalar data; failed for {kind}")
        })),
    }
}
