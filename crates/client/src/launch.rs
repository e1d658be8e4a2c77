//! Sends a job without waiting for it, and says at once where it is known not to run.

use api::{Order, Progress, Result, Status};

use crate::{Client, follow};

impl Client {
    /// Like [`Fleet::send`](api::Fleet::send), but it reports the minions that are left out, and
    /// those for which the job is kept.
    pub fn launch(
        &self,
        order: &Order,
        report: &mut dyn FnMut(Progress),
    ) -> Result<Option<String>> {
        let Some(order) = follow::narrowed(self, order, report)? else { return Ok(None) };
        let Some(sent) = self.publish(&order)? else { return Ok(None) };
        // The job is out, so not hearing more of it is no failure.
        let fates = self.fates_of(&sent.jid, &sent.minions);
        let mut fates = fates.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default();
        fates.retain(|_, fate| match fate.status {
            Status::NotRun | Status::Kept => true,
            // Such as that the job cannot be kept for one of Salt's minions.
            Status::Unknown => !fate.comment.is_empty(),
            _ => false,
        });
        // A name that this master does not know may lie below a syndic.
        if !self.config.tiers.order_masters {
            fates.extend(sent.missing.into_iter().map(|name| (name, follow::left_out(&order))));
        }
        for (minion, fate) in fates {
            report(Progress::Silent { jid: sent.jid.clone(), minion, fate });
        }
        Ok(Some(sent.jid))
    }
}
