//! `test.*`: functions for trying out a minion and its argument handling.

use std::time::{Duration, Instant};

use api::{Args, Context, Ctx, Error, Kind, Module, Probe, Result, bail, function};
use value::{Map, Value, map};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("test", &[
    ARG, ARG_CLEAN, ARG_REPR, ARG_TYPE, ASSERTION, COLLATZ, CONF_TEST, CROSS_TEST, ECHO, EXCEPTION,
    FALSEHOOD, FIB, GET_OPTS, KWARG, OUTPUTTER, PING, RAND_SLEEP, RANDOM_HASH, RETCODE, SLEEP, TRUTH,
    TRY_CALL, VERSION, VERSIONS_INFORMATION, VERSIONS_REPORT, VERSIONS_REPORT.alias("test.versions"),
    PROVIDER,
]);

/// Returns `True`, which shows that the minion is there.
#[function("test.ping", inline)]
fn ping(_: &Probe) -> Result<bool> {
    Ok(true)
}

/// Returns `True`.
#[function("test.true", inline)]
fn truth(_: &Probe) -> Result<bool> {
    Ok(true)
}

/// Returns `False`.
#[function("test.false", inline)]
fn falsehood(_: &Probe) -> Result<bool> {
    Ok(false)
}

/// Returns `text`.
#[function("test.echo", inline)]
fn echo(_: &Probe, text: Value) -> Result<Value> {
    Ok(text)
}

/// Returns `data`, for trying an outputter.
#[function("test.outputter", outputter = "txt")]
fn outputter(_: &Probe, data: Value) -> Result<Value> {
    Ok(data)
}

/// Returns `True` after `length` seconds.
#[function("test.sleep")]
fn sleep(_: &Probe, length: Duration) -> Result<bool> {
    std::thread::sleep(length);
    Ok(true)
}

/// Returns `True` after a random number of seconds, at most `max`.
#[function("test.rand_sleep")]
fn rand_sleep(cx: &Probe, #[default(60)] max: u64) -> Result<bool> {
    sleep(cx, Duration::from_secs(fastrand::u64(..=max)))
}

/// Returns the release of Salt whose behaviour Sylvite follows.
#[function("test.version", inline)]
fn version(_: &Probe) -> Result<&'static str> {
    Ok(config::SALT_VERSION)
}

/// Returns the versions of Sylvite and of the system under it, in all of Salt's sections.
#[function("test.versions_information")]
fn versions_information(cx: &Probe) -> Result<Map> {
    let words = |names: &[&str]| {
        let words: Vec<_> =
            names.iter().filter_map(|name| Some(cx.grain(name)?.to_string())).collect();
        words.join(" ")
    };
    Ok(map! {
        "Salt Version" => map! { "Salt" => config::SALT_VERSION, "Sylvite" => env!("CARGO_PKG_VERSION") },
        "Python Version" => map! { "Python" => Value::Null },
        "Dependency Versions" => map! {},
        "Salt Package Information" => map! { "Package Type" => "sylvite" },
        "System Versions" => map! {
            "dist" => words(&["os", "osrelease", "oscodename"]).to_lowercase(),
            "locale" => "utf-8",
            "machine" => words(&["cpuarch"]),
            "release" => words(&["kernelrelease"]),
            "system" => words(&["kernel"]),
            "version" => words(&["osfullname", "osrelease", "oscodename"]),
        },
    })
}

/// Returns `test.versions_information` as text.
#[function("test.versions_report")]
fn versions_report(cx: &Probe) -> Result<String> {
    let row = |(name, version): (&Value, &Value)| match version {
        Value::Null => format!("{name:>14}: Not Installed\n"),
        version => format!("{name:>14}: {version}\n"),
    };
    let section = |(title, rows): (Value, Value)| {
        let rows: String = rows.as_map().into_iter().flatten().map(row).collect();
        format!("{title}:\n{rows} ")
    };
    Ok(versions_information(cx)?.into_iter().map(section).collect::<Vec<_>>().join("\n"))
}

/// Returns the setting `test.foo`.
#[function("test.conf_test")]
fn conf_test(cx: &Probe) -> Result<Value> {
    cx.query("config.option", Args::new().arg("test.foo"))
}

/// Returns the minion's settings.
#[function("test.get_opts")]
fn get_opts(cx: &Probe) -> Result<Map> {
    Ok(cx.config().opts().clone())
}

/// Returns the name that Salt gives the implementation of `module` on this host, or nothing if the
/// host cannot use the module.
#[function("test.provider")]
fn provider(cx: &Probe, module: String) -> Result<String> {
    let usable = cx.registry().usable(cx, Kind::Module);
    if !usable.iter().any(|function| function.module() == module) {
        return Ok(String::new());
    }
    Ok(match module.as_str() {
        "pkg" => crate::pkg::provider_name(cx)?.into(),
        "service" => crate::service::provider_name(cx)?.into(),
        "user" | "group" => format!("{module}add"),
        _ => module,
    })
}

/// Calls the function `func` with the list `args`.
#[function("test.cross_test")]
fn cross_test(cx: &Ctx, func: String, #[default] args: Vec<Value>) -> Result<Value> {
    cx.call(&func, Args { positional: args, ..Args::new() })
}

/// Calls the function `module`, and returns `None` or the error if that fails.
#[function("test.try")]
fn try_call(
    cx: &Ctx,
    module: String,
    return_try_exception: bool,
    #[keywords] named: Map,
) -> Result<Value> {
    let failed = |error: Error| return_try_exception.then(|| error.to_string()).into();
    Ok(cx.call(&module, named.into()).unwrap_or_else(failed))
}

/// Returns the keyword arguments, and the fields that the job was published with.
#[function("test.kwarg")]
fn kwarg(cx: &Probe, #[keywords] mut named: Map) -> Result<Map> {
    if cx.scope.is_outermost() {
        named.extend(
            cx.job().published.iter().map(|(name, value)| (format!("__pub_{name}"), value)),
        );
    }
    Ok(named)
}

/// Returns the arguments, and the fields that the job was published with.
#[function("test.arg")]
fn arg(cx: &Probe, #[rest] args: Vec<Value>, #[keywords] named: Map) -> Result<Map> {
    Ok(map! { "args" => Value::tuple(args), "kwargs" => kwarg(cx, named)? })
}

/// Returns the arguments.
#[function("test.arg_clean")]
fn arg_clean(_: &Probe, #[rest] args: Vec<Value>, #[keywords] mut named: Map) -> Result<Map> {
    named.retain(|name, _| !name.to_string().starts_with("__"));
    Ok(map! { "args" => Value::tuple(args), "kwargs" => named })
}

/// Returns the arguments as Python would print them.
#[function("test.arg_repr")]
fn arg_repr(cx: &Probe, #[rest] args: Vec<Value>, #[keywords] named: Map) -> Result<Map> {
    Ok(arg(cx, args, named)?.into_iter().map(|(name, it)| (name, it.to_string())).collect())
}

/// Returns the Python type of each argument.
#[function("test.arg_type")]
fn arg_type(cx: &Probe, #[rest] args: Vec<Value>, #[keywords] named: Map) -> Result<Map> {
    let class = |value: &Value| format!("<class '{}'>", value.type_name());
    let named: Map = kwarg(cx, named)?.iter().map(|(name, value)| (name, class(value))).collect();
    Ok(map! { "args" => args.iter().map(class).collect::<Value>(), "kwargs" => named })
}

/// Returns Fibonacci number `num`, and the seconds that it took.
#[function("test.fib")]
fn fib(_: &Probe, num: u64) -> Result<Value> {
    let started = Instant::now();
    let step = |(this, next): (i128, i128), _| Some((next, this.checked_add(next)?));
    let (number, _) = (0..num).try_fold((0, 1), step).context(|| "That number is too large")?;
    Ok(Value::tuple([Value::from(number), started.elapsed().as_secs_f64().into()]))
}

/// Returns the Collatz sequence from `start`, and the seconds that it took.
#[function("test.collatz")]
fn collatz(_: &Probe, start: u64) -> Result<Value> {
    let started = Instant::now();
    let next = |&n: &i128| if n % 2 == 0 { Some(n / 2) } else { n.checked_mul(3)?.checked_add(1) };
    let steps: Value =
        std::iter::successors(Some(start.into()), next).take_while(|&n| n > 1).collect();
    Ok(Value::tuple([steps, started.elapsed().as_secs_f64().into()]))
}

/// Returns the digest of a random number no larger than `size`.
#[function("test.random_hash")]
fn random_hash(
    cx: &Probe,
    #[default(9_999_999_999_u64)] size: u64,
    hash_type: Option<String>,
) -> Result<String> {
    let hash_type: digest::HashType =
        hash_type.as_ref().unwrap_or(&cx.config().common.hash_type).parse()?;
    Ok(hash_type.hex(fastrand::u64(..=size).to_string().as_bytes()))
}

/// Returns `True`, and ends the job with the exit code `code`.
#[function("test.retcode")]
fn retcode(cx: &Probe, #[default(42)] code: i32) -> Result<bool> {
    cx.job().set_retcode(code);
    Ok(true)
}

/// Fails with `message`.
#[function("test.exception")]
fn exception(_: &Probe, #[default("Test Exception")] message: String) -> Result<()> {
    Err(Error::new(message))
}

/// Fails unless `assertion` is true.
#[function("test.assertion")]
fn assertion(_: &Probe, assertion: bool) -> Result<()> {
    if !assertion {
        bail!("AssertionError");
    }
    Ok(())
}
