//! YAML, merging and Jinja, done here so that they behave in modules as they do in SLS files.

use api::{Ctx, Error, ErrorKind, Result, Template};
use value::merge::{self, Strategy};
use value::yaml::{self, Rules};
use value::{Map, Value};

use super::Question;

pub fn load_yaml(question: &Question) -> Result<Value> {
    let rules = if question.get("stock")? { Rules::Stock } else { Rules::Salt };
    yaml::load_with(&question.get::<String>("text")?, yaml::Options { rules, ordered: false })
        .map_err(|error| Error::of_kind(ErrorKind::Render, error.to_string()))
}

pub fn dump_yaml(question: &Question) -> Result<String> {
    let usual = yaml::Style::BLOCK;
    let style = yaml::Style {
        flow: question.get::<Option<bool>>("default_flow_style")?.into(),
        allow_unicode: question.get("allow_unicode")?,
        sort_keys: question.get("sort_keys")?,
        indent: question.get::<Option<_>>("indent")?.unwrap_or(usual.indent),
        width: question.get::<Option<_>>("width")?.unwrap_or(usual.width),
        explicit_start: question.get("explicit_start")?,
        explicit_end: question.get("explicit_end")?,
        ..usual
    };
    Ok(yaml::dump(&question.get::<Value>("data")?, &style))
}

pub fn merge_maps(question: &Question) -> Result<Map> {
    let (name, renderer): (String, String) = (question.get("strategy")?, question.get("renderer")?);
    let strategy = Strategy::named(&name, &renderer).unwrap_or(Strategy::None);
    let mut merged = question.get("base")?;
    merge::merge_map(&mut merged, &question.get("over")?, strategy, question.get("merge_lists")?);
    Ok(merged)
}

pub fn render_jinja(cx: &Ctx, question: &Question) -> Result<String> {
    let source: String = question.get("text")?;
    let (name, saltenv, context) = ("<string>", cx.saltenv(), question.get("variables")?);
    let source = source.as_bytes();
    cx.render_text("jinja", &Template { source, name, saltenv, context, ..Template::default() })
}
