//! Reads the declarations of a rendered reactor file.

use api::{Args, Context, Kind, Result, bail};
use proto::message::Publish;
use value::{Map, OneOrMany, Value};

use crate::publish;

/// Reactions cannot depend on each other, since nothing waits for their results.
const REQUISITES: &[&str] =
    &["require", "watch", "onchanges", "onfail", "prereq", "onlyif", "unless"];

pub struct Reaction {
    pub id: String,
    pub action: Action,
}

pub enum Action {
    Publish(Box<Publish>),
    Call { kind: Kind, fun: String, args: Args },
}

/// In the order written, after those that have an `order`. One mistake stops them all, as in Salt.
pub fn parse_all(declared: Map) -> Result<Vec<Reaction>> {
    let mut reactions = Vec::new();
    for (id, body) in declared {
        let calls = match body {
            Value::Map(calls) => calls,
            name => [(name, Value::Null)].into_iter().collect(),
        };
        for (name, items) in &calls {
            let (order, action) = parse(&name.to_string(), items).context(|| format!("'{id}'"))?;
            reactions.push((order, Reaction { id: id.to_string(), action }));
        }
    }
    reactions.sort_by_key(|(order, _)| *order);
    Ok(reactions.into_iter().map(|(_, reaction)| reaction).collect())
}

/// The function is in the name, as in `local.test.ping`, or is the list's one plain word.
fn parse(name: &str, items: &Value) -> Result<(i128, Action)> {
    let (kind, mut fun) =
        name.split_once('.').map_or((name, None), |(kind, fun)| (kind, Some(fun)));
    let (items, mut options) = (items.to::<Vec<Value>>()?, Map::new());
    for item in &items {
        match item {
            Value::Map(entries) => options.extend(entries),
            Value::Str(word) if fun.is_none() => fun = Some(word),
            _ => bail!("'{item}' is not of the form 'name: value'"),
        }
    }
    let fun = fun.context(|| format!("'{name}' names no function"))?.to_owned();
    let order = rank(options.remove("order"));
    for requisite in REQUISITES.iter().filter(|name| options.remove(**name).is_some()) {
        tracing::warn!("A reaction's '{requisite}' has no effect; use an orchestration");
    }
    let kind = match kind {
        "local" | "cmd" => return Ok((order, Action::Publish(job(fun, options)?.into()))),
        "runner" => Kind::Runner,
        "wheel" => Kind::Wheel,
        "caller" => Kind::Module,
        _ => bail!("'{kind}' is not a kind of reaction: use local, runner, wheel or caller"),
    };
    let mut args = arguments(&mut options)?;
    args.named.extend(options);
    Ok((order, Action::Call { kind, fun, args }))
}

fn rank(order: Option<Value>) -> i128 {
    match order {
        Some(Value::Int(number)) => number,
        Some(word) if word == "first" => i128::MIN,
        Some(word) if word == "last" => i128::MAX,
        _ => i128::MAX - 1,
    }
}

fn job(fun: String, mut options: Map) -> Result<Publish> {
    let arg = arguments(&mut options)?.to_wire();
    let tgt = options.remove("tgt").context(|| "a local reaction needs a 'tgt'")?;
    let mut text =
        |name| options.remove(name).unwrap_or_default().to::<Option<String>>().context(|| name);
    let (tgt_type, ret) = (text("tgt_type")?, text("ret")?.unwrap_or_default());
    let plain = publish::plain(tgt, tgt_type.as_deref().unwrap_or("glob"), fun.into(), arg);
    Ok(Publish { ret, kwargs: options, ..plain })
}

/// Takes out `args`, or else the older `arg` and `kwarg`.
fn arguments(options: &mut Map) -> Result<Args> {
    let (positional, named) = (options.remove("arg"), options.remove("kwarg"));
    let Some(listed) = options.remove("args") else {
        return Ok(Args {
            positional: positional.unwrap_or_default().to::<OneOrMany<Value>>()?.0,
            named: named.unwrap_or_default().to().context(|| "'kwarg'")?,
        });
    };
    if positional.is_some() || named.is_some() {
        tracing::warn!("A reaction has 'args', so its 'arg' and 'kwarg' have no effect");
    }
    let mut args = Args::new();
    for item in listed.to::<OneOrMany<Value>>()?.0 {
        match item {
            Value::Map(named) => args.named.extend(named),
            other => args.positional.push(other),
        }
    }
    Ok(args)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str, expected: &[&str]) {
        let describe = |reaction: Reaction| match reaction.action {
            Action::Publish(job) => {
                format!("{} {} {} {:?}", job.tgt_type, job.tgt, job.fun, job.arg)
            }
            Action::Call { kind, fun, args } => format!("{kind:?} {fun} {:?}", args.to_wire()),
        };
        let found = match parse_all(value::argument::parse(text).to().unwrap()) {
            Ok(reactions) => reactions.into_iter().map(describe).collect(),
            Err(error) => vec![error.to_string()],
        };
        assert_eq!(found, expected);
    }

    #[test]
    fn every_way_to_write_arguments() {
        let echo = "glob w* test.echo [{'__kwarg__': True, 'text': 'hi'}]";
        check("{a: {local.test.echo: [{tgt: w*}, {args: [{text: hi}]}]}}", &[echo]);
        check("{a: {cmd: [test.echo, {tgt: w*}, {kwarg: {text: hi}}]}}", &[echo]);
        check(
            "{a: {local.x.y: [{tgt: 'r:w'}, {tgt_type: grain}, {arg: [1]}]}}",
            &["grain r:w x.y [1]"],
        );
        let accept = "Wheel key.accept [{'__kwarg__': True, 'match': 'w'}]";
        check("{a: {wheel.key.accept: [{match: w}]}}", &[accept]);
        check("{a: {caller.file.touch: [{args: [/x]}]}}", &["Module file.touch ['/x']"]);
    }

    #[test]
    fn order_comes_before_position() {
        let text = "{a: runner.a.a, b: {runner.b.b: [{order: 1}]}}";
        check(text, &["Runner b.b []", "Runner a.a []"]);
    }

    #[test]
    fn a_mistake_names_its_reaction() {
        check("{a: {local.test.ping: []}}", &["'a': a local reaction needs a 'tgt'"]);
        let unknown = "'a': 'file' is not a kind of reaction: use local, runner, wheel or caller";
        check("{a: file.managed}", &[unknown]);
    }
}
