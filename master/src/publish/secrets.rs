//! Jobs with secrets in their arguments, such as the pillar that an orchestration passes on.

use std::borrow::Cow;
use std::sync::Arc;

use mask::Secrets;
use proto::message::{Job, Publish, SECRETS};

use crate::roster::Member;

/// The request, with a list of those of `secrets` that are in its arguments.
pub fn hiding(mut request: Publish, secrets: &Secrets) -> Publish {
    let found = secrets.within(&request.arg[..].into());
    request.kwargs.extend((!found.is_empty()).then_some((SECRETS, &found)));
    request
}

/// The job as it may be stored and announced.
pub fn masked(job: &Job) -> Cow<'_, Job> {
    let Some(listed) = job.extra.get(SECRETS) else { return Cow::Borrowed(job) };
    let mask = listed.to::<Secrets>().unwrap_or_default().mask();
    let mut shown = job.clone();
    shown.arg.iter_mut().for_each(|argument| *argument = mask.value(argument));
    shown.extra.insert(SECRETS, true);
    Cow::Owned(shown)
}

/// Whether what is on record of a job is not enough to send it again.
pub fn is_masked(job: &Job) -> bool {
    job.extra.contains_key(SECRETS)
}

/// Salt's minions will repeat them in their returns.
pub fn expect_back(job: &Job, members: impl Iterator<Item = Arc<Member>>) {
    let Some(secrets) = job.extra.get(SECRETS).and_then(|listed| listed.to().ok()) else { return };
    members.filter(|it| !it.is_native()).for_each(|it| it.secrets.lock().extend(&secrets));
}
