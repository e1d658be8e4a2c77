//! Answers an agent's questions from the master's roots. A host is trusted as far as a minion is:
//! it may read any `salt://` file and state its own grains, but it gets only its own pillar.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::Arc;

use api::{Context, Ctx, Job, PillarRequest, Probe, Result, Services};
use value::merge::{self, Strategy};
use value::{FromValue, Map, Value, map};

use crate::host::Host;
use crate::{LocalServices, wire};

const PIECE_BYTES: u64 = 256 << 10;

pub struct Server<'a> {
    pub cx: &'a Probe,
    pub services: LocalServices,
    pub host: &'a Host,
}

fn field<T: FromValue>(question: &Map, name: &str) -> Result<T> {
    question.get(name).unwrap_or(&Value::Null).to().context(|| format!("The agent's '{name}'"))
}

impl Server<'_> {
    /// Gives the agent's last message, its result.
    pub fn serve(&self, from: &mut impl Read, to: &mut impl Write) -> Result<Map> {
        loop {
            let question = wire::receive(from)?.to::<Map>()?;
            let answer = match question.get_str("ask").unwrap_or_default() {
                wire::RESULT => return Ok(question),
                wire::ENVS => self.cx.files().envs().map(Value::from),
                wire::LIST => self.list(&question),
                wire::FETCH => self.send_file(&question, to).map(|()| Value::Null),
                wire::PILLAR => self.pillar(&question),
                other => api::bail!("The agent asks for '{other}', which is no question"),
            };
            wire::send_answer(to, answer)?;
        }
    }

    fn list(&self, question: &Map) -> Result<Value> {
        let (saltenv, prefix): (String, String) =
            (field(question, "saltenv")?, field(question, "path")?);
        self.cx.files().list(&saltenv, &prefix).map(wire::pack_listing)
    }

    fn send_file(&self, question: &Map, to: &mut impl Write) -> Result<()> {
        let (saltenv, path): (String, String) =
            (field(question, "saltenv")?, field(question, "path")?);
        let Some(found) = self.cx.files().fetch(&saltenv, &path)? else { return Ok(()) };
        let cannot_read = || format!("The master cannot read salt://{path}");
        let file = File::open(&found.path).context(cannot_read)?;
        let mode = self.cx.files().mode(&saltenv, &path)?;
        wire::send_answer(to, Ok(map! { "mode" => mode }.into()))?;
        loop {
            let mut piece = Vec::new();
            if (&file).take(PIECE_BYTES).read_to_end(&mut piece).context(cannot_read)? == 0 {
                return Ok(());
            }
            wire::send_answer(to, Ok(Value::bytes(piece)))?;
        }
    }

    fn pillar(&self, question: &Map) -> Result<Value> {
        let mut grains: Map = field(question, "grains")?;
        grains.extend(&self.host.grains);
        grains.insert("id", &self.host.id);
        let config = Arc::new(self.cx.config().with(&map! { "id" => &self.host.id })?);
        let services = Services { grains: Arc::new(grains), ..(self.services)(&config)? };
        let cx = Ctx::new(config, Arc::new(services), Job::default());
        let (saltenv, pillarenv) = (field(question, "saltenv")?, field(question, "pillarenv")?);
        // The overrides stay out of it, so that no pillar template can be steered by them.
        let request = PillarRequest { saltenv, pillarenv, ..PillarRequest::default() };
        let mut pillar = cx.compile_pillar(&request)?;
        self.lay_over(&mut pillar, &field(question, "overrides")?);
        cx.job().wrap_pillar(&mut pillar);
        Ok(pillar.into())
    }

    fn lay_over(&self, pillar: &mut Map, overrides: &Map) {
        let config = self.cx.config();
        let named = &config.pillar.pillar_source_merging_strategy;
        let strategy = Strategy::named(named, &config.render.renderer).unwrap_or(Strategy::None);
        if !overrides.is_empty() {
            merge::merge_map(pillar, overrides, strategy, config.pillar.pillar_merge_lists);
        }
    }
}
