//! Whom a job is for, and whether its sender may run it there.

use std::sync::Arc;

use api::{Args, Context, Result};
use proto::message::{Publish, Tiers};
use target::Target;
use value::Value;

use crate::access::{Denial, Principal, Reach};
use crate::master::Master;
use crate::native;
use crate::roster::{self, Member};

pub struct Audience {
    pub members: Vec<Arc<Member>>,
    /// Their ids.
    pub minions: Vec<String>,
    /// Named in a list, but not known. Or native, and we lack the data that the target needs.
    pub missing: Vec<String>,
    /// The job goes to these minions by name.
    pub pinned: bool,
    pub tiers: Tiers,
    /// The sender's rules, if they hold for some minions only. Lower masters apply them too.
    pub limits: Vec<Value>,
}

impl Audience {
    pub fn is_empty(&self) -> bool {
        self.minions.is_empty() && self.tiers.awaited.is_empty() && self.tiers.away.is_empty()
    }
}

/// It blocks.
pub fn vet(master: &Master, sender: &Principal, request: &Publish) -> Result<Audience, Denial> {
    let calls = calls(request)?;
    master.access.blacklist.check(sender, &calls)?;
    let (target, tgt_type) = (target_of(master, sender, request)?, request.tgt_type.as_str());
    let guesses_pillar = sender.peer().is_some() && target.needs_pillar();
    let blind = roster::needs_data(&target) && !master.config.master.minion_data_cache;
    if blind && guesses_pillar {
        return Err(Denial::unauthorized("A peer's pillar target needs minion_data_cache."));
    }
    let mut members = if blind { master.minions() } else { master.matching(&target)? };
    let unjudged = native::sift(master, &target, &mut members, blind);
    let reach = sender.may_publish(master, &calls, &members)?;
    let limits = if reach == Reach::Some { sender.portable_limits() } else { Vec::new() };
    let mut tiers = master.tiers_for(&target, &members);
    // Each minion matches the target for itself. One whose grains are newer than our copy could run
    // a job that was allowed only for others, and none knows our node groups. A job has room for
    // one rule list, by which lower masters judge the minions that we do not know.
    let is_open = blind || is_by_id(tgt_type) || !tiers.awaited.is_empty();
    let pinned = tgt_type == "nodegroup" || guesses_pillar || limits.len() > usize::from(is_open);
    if pinned {
        tiers = Tiers { warnings: tiers.warnings, ..Tiers::default() };
    }
    let named = target.ids().filter(|_| tgt_type == "list").unwrap_or_default();
    let missing = named.into_iter().filter(|id| master.minion(id).is_none());
    let minions = members.iter().map(|member| member.id.to_string()).collect();
    let missing = missing.map(String::from).chain(unjudged).collect();
    Ok(Audience { members, minions, missing, pinned, tiers, limits })
}

/// For a peer's job that may go to the master above: the rules which that must apply for us. Only
/// here is the minions' pillar known, so a pillar target stays. It blocks.
pub fn limits_above(master: &Master, sender: &Principal, request: &Publish) -> Option<Vec<Value>> {
    target_of(master, sender, request).ok().filter(|target| !target.needs_pillar())?;
    vet(master, sender, request).ok().map(|audience| audience.limits)
}

fn target_of(master: &Master, sender: &Principal, request: &Publish) -> Result<Target> {
    let (tgt_type, delimiter) = (request.tgt_type.as_str(), request.kwargs.get_str("delimiter"));
    let read_as = if sender.peer().is_some() { roster::exact_type(tgt_type) } else { tgt_type };
    roster::parse_target(&master.config, &request.tgt, read_as, delimiter)
}

fn is_by_id(tgt_type: &str) -> bool {
    matches!(tgt_type, "glob" | "list" | "pcre")
}

/// Each function with its arguments: a compound job has several.
fn calls(request: &Publish) -> Result<Vec<(String, Args)>> {
    let name =
        |fun: &Value| fun.as_str().map(String::from).context(|| "A function's name must be text");
    let Some(functions) = request.fun.as_list().filter(|it| !it.is_empty()) else {
        return Ok(vec![(name(&request.fun)?, Args::from_wire(&request.arg))]);
    };
    let args = |index| request.arg.get(index).and_then(Value::as_list).unwrap_or_default();
    let call = |(index, fun)| Ok((name(fun)?, Args::from_wire(args(index))));
    functions.iter().enumerate().map(call).collect()
}
