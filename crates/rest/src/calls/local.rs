//! Jobs for minions: the `local`, `local_async`, `local_batch` and `local_subset` clients.

use api::{Answer, Args, Batch, BatchSize, Context, Fate, Fleet, Order, Progress, Status};
use client::Client;
use config::Config;
use proto::message::DELIVER_WITHIN;
use value::{Map, OneOrMany, Value, map};

use super::fields::Fields;
use crate::failure::{Failure, Result};
use crate::master::Master;

/// The fields that go to the master with the job. No other does: some speak for a syndic.
const OPTIONS: &[&str] = &[
    "delimiter",
    "metadata",
    "ret_config",
    "ret_kwargs",
    "module_executors",
    "executor_opts",
    "nocache",
    "start_event",
    DELIVER_WITHIN,
];

pub struct Local {
    order: Order,
    shape: Shape,
}

/// The form of the result.
#[derive(Clone, Copy)]
enum Shape {
    Receipt,
    ByMinion { full_return: bool },
    OneByOne { raw: bool },
}

impl Local {
    pub fn parse(config: &Config, client: &str, mut fields: Fields) -> Result<Self> {
        let mut order = order(&mut fields)?;
        let full_return = fields.flag("full_return")?;
        if client == "local_subset" {
            order.subset = fields.take("sub")?.or(fields.take("subset")?).or(Some(3));
        }
        let shape = match client {
            "local_async" => Shape::Receipt,
            "local_batch" => {
                order.batch = Some(batch(config, &mut fields)?);
                Shape::OneByOne { raw: fields.flag("raw")? }
            }
            _ => Shape::ByMinion { full_return },
        };
        let unused = fields.0.iter().filter(|(_, value)| !value.is_null());
        let unused: Value = unused.map(|(name, _)| name).collect();
        if unused.is_truthy() {
            tracing::warn!(
                "These fields have no effect on the {client} client: {:.200}",
                unused.to_string()
            );
        }
        Ok(Self { order, shape })
    }

    pub fn run(&self, master: &Master, token: &str) -> Result<Vec<Value>> {
        self.check(&master.config).map_err(|error| Failure::bad_request(error.to_string()))?;
        self.results(&master.client(token)).map_err(Failure::of_master)
    }

    /// The sender's own mistakes. It compiles patterns, so it waits until the sender is known.
    fn check(&self, config: &Config) -> api::Result<()> {
        let Order { tgt, tgt_type, fun, jid, options, .. } = &self.order;
        let (delimiter, nodegroups) =
            (options.get_str("delimiter"), Some(&config.common.nodegroups));
        target::Target::parse(tgt, tgt_type, &target::Options { delimiter, nodegroups })?;
        fun.to::<OneOrMany<String>>().context(|| "'fun'")?;
        if !jid.is_empty() {
            proto::Jid::new(jid)?;
        }
        Ok(())
    }

    fn results(&self, client: &Client) -> api::Result<Vec<Value>> {
        match self.shape {
            Shape::Receipt => {
                let receipt = |(jid, minions)| map! { "jid" => jid, "minions" => minions };
                Ok(vec![client.start(&self.order)?.map(receipt).unwrap_or_default().into()])
            }
            Shape::ByMinion { full_return } => {
                let entry = |answer: Answer| match full_return {
                    true => (answer.minion.clone(), answer.to_map().into()),
                    false => (answer.minion, answer.value),
                };
                Ok(vec![self.answers(client)?.into_iter().map(entry).collect::<Map>().into()])
            }
            Shape::OneByOne { raw } => {
                let result = |answer: Answer| match raw {
                    true => self.as_event(answer).into(),
                    false => map! { answer.minion => answer.value }.into(),
                };
                Ok(self.answers(client)?.into_iter().map(result).collect())
            }
        }
    }

    /// In the order of their arrival.
    fn answers(&self, client: &Client) -> api::Result<Vec<Answer>> {
        let mut answers = Vec::new();
        client.run(&self.order, &mut |progress| match progress {
            Progress::Answered(answer) => answers.push(answer),
            Progress::Silent { jid, minion, fate } => answers.push(silence(jid, minion, &fate)),
            Progress::Unreachable { minion, .. } => {
                tracing::warn!("{minion} did not answer a ping, and is left out of a job");
            }
            Progress::Sent { .. } | Progress::AtWork { .. } | Progress::Spared { .. } => {}
        })?;
        Ok(answers)
    }

    fn as_event(&self, answer: Answer) -> Map {
        let tag = format!("salt/job/{}/ret/{}", answer.jid, answer.minion);
        let data = map! {
            "id" => &answer.minion,
            "success" => answer.code() == 0,
            "return" => answer.value,
            "retcode" => answer.retcode,
            "jid" => answer.jid,
            "fun" => &self.order.fun,
            "fun_args" => &self.order.arg[..],
        };
        map! { "data" => data, "tag" => tag }
    }
}

fn order(fields: &mut Fields) -> Result<Order> {
    let (positional, named) = (fields.positional(), fields.take("kwarg")?.unwrap_or_default());
    let returners = fields.take::<OneOrMany<String>>("ret")?;
    let old_tgt_type = fields.take("expr_form")?;
    Ok(Order {
        tgt: fields.require("tgt")?,
        tgt_type: fields.take("tgt_type")?.or(old_tgt_type).unwrap_or_else(|| "glob".into()),
        fun: fields.require("fun")?,
        arg: Args { positional, named }.to_wire(),
        returners: returners.map(|names| names.0.join(",")).unwrap_or_default(),
        jid: fields.take("jid")?.unwrap_or_default(),
        timeout: fields.seconds("timeout")?,
        gather_job_timeout: fields.seconds("gather_job_timeout")?,
        options: OPTIONS.iter().filter_map(|name| Some((*name, fields.0.remove(*name)?))).collect(),
        ..Order::default()
    })
}

fn batch(config: &Config, fields: &mut Fields) -> Result<Batch> {
    Ok(Batch {
        size: fields.take("batch")?.unwrap_or(BatchSize::Percent(10.0)),
        wait: fields.seconds("batch_wait")?.unwrap_or_default(),
        failhard: fields.take("failhard")?.unwrap_or(config.states.failhard),
    })
}

/// What stands for a minion that has not returned.
fn silence(jid: String, minion: String, fate: &Fate) -> Answer {
    let mut lines = vec!["Minion did not return. [No response]".to_owned(), fate.comment.clone()];
    if !matches!(fate.status, Status::NotRun | Status::Interrupted) {
        lines.push(format!("If it returns later, GET /jobs/{jid} has the result."));
    }
    lines.retain(|line| !line.is_empty());
    let (value, outputter) = (lines.join("\n").into(), Some("no_return".into()));
    Answer { minion, jid, value, retcode: 1.into(), outputter }
}
