//! Pillar as the master compiles it.

use std::sync::Arc;

use api::{Ctx, PillarRequest, PillarSource, Result};
use proto::message::Request;
use value::{Map, Value};

use super::Channel;

pub struct RemotePillar {
    pub channel: Arc<Channel>,
    /// Has a master with a `pillar_cache` compile afresh.
    pub clean_cache: bool,
}

impl PillarSource for RemotePillar {
    fn compile(&self, cx: &Ctx, request: &PillarRequest) -> Result<Map> {
        let config = cx.config();
        let request = Request::Pillar {
            grains: cx.grains(),
            saltenv: request.saltenv.clone().or_else(|| config.common.saltenv.clone()),
            pillarenv: request.pillarenv.clone().or_else(|| config.pillar.pillarenv.clone()),
            pillar_override: request.overrides.clone(),
            extra_minion_data: Map::new(),
            ext: Value::Null,
            clean_cache: self.clean_cache,
            ver: Some("2".into()),
        };
        let channel = &self.channel;
        Ok(channel.exchange(&request, channel.usual_patience(), |sent, reply, credentials| {
            sent.open_pillar(reply, channel.identity().key()?, &credentials.master_key)
        })?)
    }
}
