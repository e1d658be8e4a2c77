//! Hands a job to the master, so that it is published once however often it has to be sent.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use api::{Error, Order, Result, bail};
use proto::Jid;
use proto::message::{ClearRequest, NOT_AFTER, Publish, PublishReply, REQUEST_ID, Tiers};
use proto::zmtp::Backoff;
use value::{Map, Value};

use crate::client::{Client, Trouble};

/// A job that the master has published.
pub(crate) struct Sent {
    pub jid: String,
    pub minions: Vec<String>,
    /// Names in a list target that no accepted minion has.
    pub missing: Vec<String>,
    pub tiers: Tiers,
}

impl Client {
    /// Sends a job without waiting for it, and gives its id and its minions.
    pub fn start(&self, order: &Order) -> Result<Option<(String, Vec<String>)>> {
        Ok(self.publish(order)?.map(|sent| (sent.jid, sent.minions)))
    }

    /// `None` if no minion matches.
    pub(crate) fn publish(&self, order: &Order) -> Result<Option<Sent>> {
        // One `publish_timeout` for the request, and one for sending it again.
        let allowed = self.config.client.publish_timeout * 2;
        let (publish, deadline) = (self.request_for(order, allowed)?, Instant::now() + allowed);
        let first = |credentials| ClearRequest::Publish { publish: publish.clone(), credentials };
        let reply = match self.try_ask(&first, self.config.client.publish_timeout) {
            Ok(reply) => reply,
            Err(Trouble::Unanswered(error)) => self.publish_again(&publish, deadline, error)?,
            Err(unsent) => return Err(self.explain(unsent)),
        };
        match PublishReply::parse(reply)? {
            PublishReply::Published { jid, minions, missing, tiers }
                if !minions.is_empty() || tiers != Tiers::default() =>
            {
                tiers.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
                Ok(Some(Sent { jid: jid.to_string(), minions, missing, tiers }))
            }
            PublishReply::Published { .. } | PublishReply::NoMatch { .. } => Ok(None),
            PublishReply::Refused { message, .. } => Err(Error::new(message)),
        }
    }

    fn request_for(&self, order: &Order, allowed: Duration) -> Result<Publish> {
        let (tgt, tgt_type) = self.target(order)?;
        let mut kwargs = order.options.clone();
        let secrets = mask::known().within(&order.arg[..].into());
        kwargs.extend((!secrets.is_empty()).then_some((proto::message::SECRETS, &secrets)));
        kwargs.insert(REQUEST_ID, request_id());
        let not_after = (SystemTime::now() + allowed).duration_since(UNIX_EPOCH)?;
        kwargs.insert(NOT_AFTER, not_after.as_secs_f64());
        Ok(Publish {
            tgt,
            tgt_type,
            fun: order.fun.clone(),
            arg: order.arg.clone(),
            ret: order.returners.clone(),
            jid: (!order.jid.is_empty()).then(|| Jid::new(&order.jid)).transpose()?,
            user: Some(self.user.clone()),
            kwargs,
            to: order.timeout.unwrap_or(self.config.client.timeout).as_secs().into(),
        })
    }

    fn publish_again(
        &self,
        publish: &Publish,
        deadline: Instant,
        first_error: proto::Error,
    ) -> Result<Value> {
        tracing::warn!("The master has not answered, and is being asked again: {first_error}");
        let again = |credentials| ClearRequest::Republish { publish: publish.clone(), credentials };
        let mut backoff = Backoff::new(Duration::from_millis(50), Duration::from_millis(500));
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            match self.try_ask(&again, left) {
                // Salt's master does not know the command.
                Ok(reply) if reply.as_map().is_some_and(Map::is_empty) => {
                    return Err(self.explain(Trouble::Unanswered(first_error)));
                }
                Ok(reply) => return Ok(reply),
                Err(_) => std::thread::sleep(backoff.pause()),
            }
        }
        bail!(
            "The master is not responding. Once it is, 'salt-run jobs.list_jobs' shows whether it \
             had published the job. Sylvite's master will not publish it from now on."
        )
    }

    /// To the master a malformed target merely matches nothing, so it is checked here.
    fn target(&self, order: &Order) -> Result<(Value, String)> {
        let nodegroups = Some(&self.config.common.nodegroups);
        let options = target::Options { delimiter: order.options.get_str("delimiter"), nodegroups };
        let sendable = target::Target::parse(&order.tgt, &order.tgt_type, &options)
            .and_then(|_| target::without_nodegroups(&order.tgt, &order.tgt_type, &options));
        match sendable {
            Ok((tgt, tgt_type)) => Ok((tgt, tgt_type.into())),
            Err(target::Error::UnknownNodegroup(name)) => {
                bail!("Node group {name} unavailable in {}", self.config.file.display())
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// `fastrand` seeds itself from the clock, which two processes can share.
fn request_id() -> String {
    proto::crypto::SealKey::generate().text().chars().take(32).collect()
}
