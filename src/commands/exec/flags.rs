//! The command line of `salt`, and the job that it describes.

use std::time::Duration;

use api::{Args, Batch, BatchSize, Context, Order, Result, bail};
use proto::message::DELIVER_WITHIN;
use value::{Map, Value, argument, map};

use crate::cli::{CommonFlags, LoginFlags, OutputFlags, TargetFlags};

const EXAMPLES: &str = "Examples:
  salt '*' test.ping
  salt -G role:web --batch 25% --failhard state.apply
  salt --static --out=json 'db*' grains.item os osrelease
  salt web1 test.ping,cmd.run , uptime";

/// Runs a function on the minions that a target matches, and prints what each returns.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// The minions
    #[arg(required_unless_present_any = ["doc", "config_dump"])]
    target: Option<String>,

    /// The function, such as state.apply, or several separated by commas
    #[arg(required_unless_present_any = ["doc", "config_dump", "preview_target"])]
    function: Option<String>,

    /// Its arguments, read as YAML; key=value is a keyword argument
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,

    /// How long to wait before asking silent minions whether they are still at work
    #[arg(short = 't', long, value_name = "SECONDS", allow_negative_numbers = true)]
    timeout: Option<f64>,

    /// Print the job's id and do not wait for it
    #[arg(long = "async")]
    pub detach: bool,

    /// Keep the job this long for minions that are away, and run it when they come back: 90s, 10m,
    /// 2h, 7d
    #[arg(long, value_name = "TIME", value_parser = time_span, conflicts_with_all = ["batch", "subset"])]
    pub deliver_within: Option<Duration>,

    /// Work through the minions this many at a time: a count, or a share such as 25%
    #[arg(short = 'b', long, alias = "batch-size", value_name = "SIZE")]
    batch: Option<BatchSize>,

    /// In a batch, wait this long after each minion before starting the next
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
    batch_wait: f64,

    /// In a batch, start no more minions once one has failed
    #[arg(long)]
    failhard: bool,

    /// Switch to batches if the target matches this many minions or more
    #[arg(long, value_name = "N")]
    batch_safe_limit: Option<usize>,

    /// The size of those batches [default: 8]
    #[arg(long, value_name = "SIZE")]
    batch_safe_size: Option<String>,

    /// Run on only this many of the minions, chosen at random
    #[arg(long, value_name = "N")]
    subset: Option<usize>,

    /// List the minions that the target matches, and send nothing
    #[arg(long)]
    pub preview_target: bool,

    /// Print all returns at the end, as one document
    #[arg(short = 's', long = "static")]
    pub all_at_once: bool,

    /// Show a progress bar and a summary in place of the returns
    #[arg(short = 'p', long)]
    pub progress: bool,

    /// End with counts of the minions that returned, failed or were silent
    #[arg(long = "summary")]
    cli_summary: bool,

    /// Print the job's id first, and names in the summary
    #[arg(short = 'v', long)]
    pub verbose: bool,

    /// Print the job's id first
    #[arg(long)]
    show_jid: bool,

    /// Do not name the minions that do not return
    #[arg(long)]
    hide_timeout: bool,

    /// Report only the states that changed or failed
    #[arg(long = "output-diff")]
    state_output_diff: bool,

    /// Print the minions' documentation of FUNCTION
    #[arg(short, long, alias = "documentation")]
    doc: bool,

    /// Print the master's settings
    #[arg(long)]
    pub config_dump: bool,

    /// What separates the arguments of several functions
    #[arg(long, value_name = "TEXT", default_value = ",")]
    args_separator: String,

    /// Leave these keyword arguments as text
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,

    #[command(flatten)]
    options: JobOptions,

    #[command(flatten)]
    pub targeting: TargetFlags,

    #[command(flatten)]
    pub login: LoginFlags,

    #[command(flatten)]
    pub output: OutputFlags,

    #[command(flatten)]
    pub common: CommonFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Passed on to the minions")]
struct JobOptions {
    /// Data to keep with the job and its returns
    #[arg(long, value_name = "YAML")]
    metadata: Option<String>,

    /// Have each minion fire an event as it starts the job
    #[arg(long)]
    start_event: bool,

    /// Returners that get the result too
    #[arg(long = "return", value_name = "NAME,...")]
    returners: Option<String>,

    /// The name of those returners' alternative settings
    #[arg(long = "return_config", value_name = "NAME")]
    return_config: Option<String>,

    /// Settings that replace those returners' own
    #[arg(long = "return_kwargs", value_name = "YAML")]
    return_kwargs: Option<String>,

    /// The executors that run the function
    #[arg(long, value_name = "YAML")]
    module_executors: Option<String>,

    /// Those executors' options
    #[arg(long, value_name = "YAML")]
    executor_opts: Option<String>,
}

impl JobOptions {
    fn to_map(&self) -> Map {
        let typed = |text: &Option<String>| text.as_deref().map(argument::parse);
        without_nulls(map! {
            "metadata" => typed(&self.metadata),
            "start_event" => self.start_event.then_some(true),
            "ret_config" => self.return_config.as_ref(),
            "ret_kwargs" => typed(&self.return_kwargs),
            "module_executors" => typed(&self.module_executors),
            "executor_opts" => typed(&self.executor_opts),
        })
    }
}

impl Flags {
    /// The settings that these flags override.
    pub fn settings(&self) -> Map {
        let mut settings = self.output.settings();
        settings.extend(without_nulls(map! {
            "timeout" => self.timeout.filter(|seconds| *seconds > 0.0),
            "batch_safe_limit" => self.batch_safe_limit,
            "batch_safe_size" => self.batch_safe_size.as_ref(),
            "cli_summary" => self.cli_summary.then_some(true),
            "show_jid" => self.show_jid.then_some(true),
            "show_timeout" => self.hide_timeout.then_some(false),
            "state_output_diff" => self.state_output_diff.then_some(true),
        }));
        settings
    }

    pub fn order(&self) -> Result<Order> {
        let (fun, arg) = self.calls()?;
        let mut options = self.options.to_map();
        options.insert("delimiter", &self.targeting.delimiter);
        options.extend(self.deliver_within.map(|time| (DELIVER_WITHIN, time.as_secs_f64())));
        Ok(Order {
            tgt: self.targeting.read(self.target.as_deref().unwrap_or("*")),
            tgt_type: self.targeting.kind().into(),
            fun,
            arg,
            returners: self.options.returners.clone().unwrap_or_default(),
            options,
            subset: self.subset.filter(|count| *count > 0),
            batch: self.batch.map(|size| self.batch_of(size)).transpose()?,
            ..Order::default()
        })
    }

    pub fn batch_of(&self, size: BatchSize) -> Result<Batch> {
        let wait: Duration = Value::from(self.batch_wait).to().context(|| "--batch-wait")?;
        Ok(Batch { size, wait, failhard: self.failhard })
    }

    /// The job's `fun` and `arg`.
    fn calls(&self) -> Result<(Value, Vec<Value>)> {
        let function = self.function.as_deref().unwrap_or_default();
        if self.doc && function != "sys.doc" {
            return Ok((
                "sys.doc".into(),
                self.function.iter().chain(&self.arguments).map(Value::from).collect(),
            ));
        }
        if !function.contains(',') {
            return Ok((function.into(), self.typed(&self.arguments)));
        }
        let functions: Vec<_> = function.split(',').collect();
        let lists = split_arguments(&self.arguments, &self.args_separator, functions.len())?;
        Ok((functions.into(), lists.iter().map(|words| self.typed(words).into()).collect()))
    }

    fn typed(&self, words: &[String]) -> Vec<Value> {
        let (positional, named) = argument::parse_words(words, &self.no_parse);
        Args { positional, named }.to_wire()
    }
}

/// A bare number counts seconds.
fn time_span(text: &str) -> Result<Duration, &'static str> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0), ("", 1.0)];
    let seconds = units
        .into_iter()
        .find_map(|(unit, seconds)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * seconds));
    let span = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    span.filter(|span| !span.is_zero()).ok_or("expected a time such as 90s, 10m, 2h or 7d")
}

fn without_nulls(mut map: Map) -> Map {
    map.retain(|_, value| !value.is_null());
    map
}

/// Separators that stand alone are preferred, so that the arguments may contain them too.
fn split_arguments(
    words: &[String],
    separator: &str,
    functions: usize,
) -> Result<Vec<Vec<String>>> {
    let apart: Vec<_> = words.split(|word| word == separator).map(<[String]>::to_vec).collect();
    if apart.len() == functions {
        return Ok(apart);
    }
    let (mut lists, mut current) = (Vec::new(), Vec::new());
    for word in words {
        for (index, part) in word.split(separator).enumerate() {
            if index > 0 {
                lists.push(std::mem::take(&mut current));
            }
            current.extend((!part.is_empty() || word.is_empty()).then(|| part.to_string()));
        }
    }
    lists.push(current);
    match lists.len().cmp(&functions) {
        std::cmp::Ordering::Less => {
            bail!("Cannot execute compound command without defining all arguments.")
        }
        std::cmp::Ordering::Greater => {
            bail!("Cannot execute compound command with more arguments than commands.")
        }
        std::cmp::Ordering::Equal => Ok(lists),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_a_positive_number_and_a_unit() {
        let seconds = |text| time_span(text).ok().map(|span| span.as_secs());
        assert_eq!(
            ["90", "90s", "10m", "1.5h", "7d"].map(seconds),
            [90, 90, 600, 5400, 604_800].map(Some)
        );
        assert_eq!(["", "m", "0", "-1s", "inf", "10w", "1h30m"].map(seconds), [None; 7]);
    }

    #[test]
    fn each_function_gets_its_own_arguments() {
        let split = |line: &str, functions| {
            let words: Vec<_> = line.split(' ').map(String::from).collect();
            split_arguments(&words, ",", functions).ok().map(|lists| format!("{lists:?}"))
        };
        assert_eq!(split("a,b , c", 2).unwrap(), r#"[["a,b"], ["c"]]"#);
        assert_eq!(split("a b,,c", 3).unwrap(), r#"[["a", "b"], [], ["c"]]"#);
        assert_eq!((split("a", 2), split("a,b,c", 2)), (None, None));
    }
}
