//! Compiles the pillar of the minion that asks, and of no other.

use std::sync::Arc;

use api::{PillarRequest, Result, bail};
use mask::Secrets;
use proto::message::Request;
use store::{Bank, Change, Packed};
use value::merge::{self, Strategy};
use value::{Map, Value, map};

use super::Caller;
use crate::master::Master;
use crate::pool::Pool;
use crate::roster::Member;

/// The reply frame, and what the master is to remember.
type Compiled = (Vec<u8>, Vec<Fact>);

struct Fact {
    bank: Bank,
    /// For targeting, in memory alone.
    whole: Packed,
    /// With its secrets masked.
    stored: Packed,
}

impl Fact {
    fn new(bank: Bank, data: &Map, secrets: &Secrets) -> Self {
        let whole = Packed::new(data);
        let masked = (!secrets.is_empty()).then(|| Packed::new(&secrets.mask().map(data)));
        Self { bank, stored: masked.unwrap_or_else(|| whole.clone()), whole }
    }
}

/// Returns the reply frame.
pub async fn serve(
    master: &Arc<Master>,
    caller: &Arc<Caller>,
    request: Request,
) -> Result<Vec<u8>> {
    let asker = caller.clone();
    let (reply, data) = master.work(Pool::Pillar, move |it| compile(it, &asker, request)).await?;
    // Before the reply, so that a minion that has refreshed is targeted by its new data.
    if master.config.master.minion_data_cache {
        remember(master, &caller.member, data).await;
    } else if caller.opened.is_native() {
        // In memory alone: such a minion is sent only the jobs that we have matched for it.
        data.into_iter().for_each(|fact| caller.member.set_data(fact.bank, fact.whole));
    }
    caller.member.lines.note_facts();
    master.census_changed([&caller.member.id]);
    Ok(reply)
}

fn compile(master: &Master, caller: &Caller, request: Request) -> Result<Compiled> {
    let Request::Pillar { mut grains, saltenv, pillarenv, pillar_override, ext, .. } = request
    else {
        bail!("{} is not a request for pillar", request.command());
    };
    let member = &caller.member;
    grains.insert("id", &member.id);
    let mut data = vec![Fact::new(Bank::Grains, &grains, &Secrets::default())];
    let is_usual = member.usually_has(&pillarenv) && ext.is_null();
    // The overrides stay out of it, or a minion could choose what a pillar top file matches on.
    let request = PillarRequest { saltenv, pillarenv, ..PillarRequest::default() };
    let cx = master.wiring.pillar_context(&member.id, grains)?;
    let compiled = match ext {
        Value::Null => cx.compile_pillar(&request),
        _ => Err(api::Error::new("it asks for an external pillar on demand, which Sylvite lacks")),
    };
    let mut pillar = compiled.unwrap_or_else(|error| {
        tracing::error!("Cannot compile the pillar of {}: {error}", member.id);
        map! { "_errors" => vec!["The pillar could not be compiled. Please see master log for details."] }
    });
    let secrets = cx.job().secrets_in(&Value::from(&pillar));
    data.extend(is_usual.then(|| Fact::new(Bank::Pillar, &pillar, &secrets)));
    lay_over(master, &mut pillar, &pillar_override);
    member.secrets.lock().extend(&secrets);
    if caller.opened.is_native() {
        cx.job().wrap_pillar(&mut pillar);
    }
    Ok((caller.opened.pillar_reply(&pillar, &master.identity.key, &member.key)?, data))
}

fn lay_over(master: &Master, pillar: &mut Map, overrides: &Map) {
    let opts = master.config.opts();
    let named = opts.get_str("pillar_source_merging_strategy").unwrap_or("smart");
    let strategy = Strategy::named(named, &master.config.render.renderer).unwrap_or(Strategy::None);
    let merge_lists = opts.get("pillar_merge_lists").is_some_and(Value::is_truthy);
    if !overrides.is_empty() {
        merge::merge_map(pillar, overrides, strategy, merge_lists);
    }
}

async fn remember(master: &Master, member: &Arc<Member>, data: Vec<Fact>) {
    let id = &member.id;
    // Its key may have been deleted, and its data erased, while the pillar was being compiled.
    if !master.roster.get(id).is_some_and(|current| Arc::ptr_eq(&current, member)) {
        return;
    }
    let save = |it: &Fact| Change::SaveMinionData {
        minion: id.to_string(),
        bank: it.bank,
        data: it.stored.clone(),
    };
    if let Err(error) = master.writer.apply(data.iter().map(save).collect::<Vec<_>>()).await {
        tracing::error!("Cannot keep the grains and pillar of {id}: {error}");
        master.save_data_later(id);
    }
    data.into_iter().for_each(|fact| member.set_data(fact.bank, fact.whole));
    if master.config.master.minion_data_cache_events {
        master.fire(format!("minion/refresh/{id}"), map! { "Minion data cache refresh" => id });
    }
}
