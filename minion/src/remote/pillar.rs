//! Pillar as the master compiles it.

use std::sync::Arc;

use api::{Ctx, PillarRequest, PillarSource, Result, bail};
use proto::message::Request;
use value::{Map, Value};

use super::Channel;

pub struct RemotePillar {
    pub channel: Arc<Channel>,
    /// Has a master with a `pillar_cache` compile afresh.
    pub clean_cache: bool,
}

impl RemotePillar {
    /// For a minion that has pillar of its own. In native mode it gets only the jobs that the
    /// master has matched for it, and grains reach the master with a request for pillar.
    pub fn show_grains(&self, cx: &Ctx) {
        if self.channel.is_native()
            && let Err(error) = self.compile(cx, &PillarRequest::default())
        {
            tracing::error!("The master has not taken this minion's grains: {error}");
        }
    }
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
        match self.channel.ask(&request)? {
            Value::Map(mut pillar) => {
                cx.job().unwrap_pillar(&mut pillar);
                Ok(pillar)
            }
            _ => bail!("The master sent no pillar; its log may say why"),
        }
    }
}
