//! Files and pillar as `salt-ssh` serves them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use api::{Context, Ctx, Fetched, Files, Listing, PillarRequest, PillarSource, Result};
use fileserver::RelativePath;
use parking_lot::Mutex;
use value::{Map, Value, map};

use super::line::Line;
use crate::wire;

pub struct RemoteFiles {
    line: Arc<Line>,
    folder: PathBuf,
    /// By the path of its copy, each file that was asked for, if it exists. A job sees one version.
    known: Mutex<HashMap<PathBuf, Option<Copy>>>,
}

#[derive(Clone)]
struct Copy {
    path: PathBuf,
    mode: Option<u32>,
}

impl RemoteFiles {
    pub fn new(line: Arc<Line>, scratch: &Path) -> Self {
        Self { line, folder: scratch.join("files"), known: Mutex::default() }
    }

    fn copy_of(&self, saltenv: &str, path: &str) -> Result<Option<Copy>> {
        let Some((env, file)) = RelativePath::new(saltenv).zip(RelativePath::new(path)) else {
            return Ok(None);
        };
        let (place, mut known) = (file.under(&env.under(&self.folder)), self.known.lock());
        if let Some(copy) = known.get(&place) {
            return Ok(copy.clone());
        }
        let copy = self.download(saltenv, path, &place);
        let copy = copy.context(|| format!("Cannot fetch salt://{path}"))?;
        known.insert(place, copy.clone());
        Ok(copy)
    }

    fn download(&self, saltenv: &str, path: &str, place: &Path) -> Result<Option<Copy>> {
        let mut begun: Option<(File, Option<u32>)> = None;
        let question = map! { "ask" => wire::FETCH, "saltenv" => saltenv, "path" => path };
        self.line.ask_for_parts(question, |part| {
            if let Some((file, _)) = &mut begun {
                return Ok(file.write_all(part.as_bytes().unwrap_or_default())?);
            }
            fs::create_dir_all(place.parent().unwrap_or(&self.folder))?;
            begun = Some((File::create(place)?, part.get("mode").unwrap_or(&Value::Null).to()?));
            Ok(())
        })?;
        Ok(begun.map(|(_, mode)| Copy { path: place.into(), mode }))
    }
}

impl Files for RemoteFiles {
    fn envs(&self) -> Result<Vec<String>> {
        Ok(self.line.ask(map! { "ask" => wire::ENVS })?.to()?)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let question = map! { "ask" => wire::LIST, "saltenv" => saltenv, "path" => prefix };
        wire::unpack_listing(&self.line.ask(question)?)
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<Fetched>> {
        Ok(self.copy_of(saltenv, path)?.map(|copy| Fetched { path: copy.path }))
    }

    fn mode(&self, saltenv: &str, path: &str) -> Result<Option<u32>> {
        Ok(self.copy_of(saltenv, path)?.and_then(|copy| copy.mode))
    }
}

pub struct RemotePillar(pub Arc<Line>);

impl PillarSource for RemotePillar {
    fn compile(&self, cx: &Ctx, request: &PillarRequest) -> Result<Map> {
        let config = cx.config();
        let saltenv = request.saltenv.as_ref().or(config.common.saltenv.as_ref());
        let implied = saltenv.filter(|_| config.pillar.pillarenv_from_saltenv);
        let pillarenv = request.pillarenv.as_ref().or(implied).or(config.pillar.pillarenv.as_ref());
        let answer = self.0.ask(map! {
            "ask" => wire::PILLAR,
            "grains" => cx.grains(),
            "saltenv" => saltenv,
            "pillarenv" => pillarenv,
            "overrides" => &request.overrides,
        });
        let mut pillar = answer?.to()?;
        cx.job().unwrap_pillar(&mut pillar);
        Ok(pillar)
    }
}
