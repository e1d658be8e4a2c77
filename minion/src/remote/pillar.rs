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
        let saltenv = request.saltenv.as_ref().or(config.common.saltenv.as_ref());
        let implied = saltenv.filter(|_| config.pillar.pillarenv_from_saltenv);
        let request = Request::Pillar {
            grains: cx.grains(),
            saltenv: saltenv.cloned(),
            pillarenv: request
                .pillarenv
                .as_ref()
                .or(implied)
                .or(config.pillar.pillarenv.as_ref())
                .cloned(),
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
