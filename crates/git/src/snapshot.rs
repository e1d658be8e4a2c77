//! Where every mirror's branches and tags were at one moment.

use api::{Context, Result, bail};
use digest::HashType;
use value::msgpack::{self, Strings};
use value::{Map, Value, map};

use crate::Remote;

const VERSION: u8 = 1;
const BRANCHES: &str = "refs/remotes/origin/";
const TAGS: &str = "refs/tags/";

#[derive(Clone, Default)]
pub struct Snapshot {
    /// A digest of the rest.
    id: String,
    /// By mirror: `refs` once it has been fetched, and `trouble` if the last fetch failed.
    mirrors: Map,
}

impl Snapshot {
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The names of the branches and tags that the remote's `ref_types` admit.
    pub fn names<'a>(&'a self, remote: &'a Remote) -> impl Iterator<Item = &'a str> {
        let refs = self.refs(remote).into_iter().flat_map(Map::keys).filter_map(Value::as_str);
        let prefixes = || remote.ref_types.iter().filter_map(|kind| prefix(kind));
        refs.filter_map(move |name| prefixes().find_map(|prefix| name.strip_prefix(prefix)))
    }

    /// `kind` is one of the `ref_types`.
    pub(crate) fn commit(&self, remote: &Remote, kind: &str, name: &str) -> Option<&str> {
        self.refs(remote)?.get_str(format!("{}{name}", prefix(kind)?).as_str())
    }

    pub(crate) fn refs(&self, remote: &Remote) -> Option<&Map> {
        self.mirrors.get(remote.key.as_str())?.get("refs")?.as_map()
    }

    pub fn trouble(&self, remote: &Remote) -> Option<&str> {
        self.mirrors.get(remote.key.as_str())?.get("trouble")?.as_str()
    }

    pub(crate) fn commits(&self) -> impl Iterator<Item = &str> {
        let refs = self.mirrors.values().filter_map(|mirror| mirror.get("refs")?.as_map());
        refs.flat_map(Map::values).filter_map(Value::as_str)
    }

    /// After a fetch. One that failed leaves the refs as they were.
    pub(crate) fn after(&self, remote: &Remote, fetched: &Result<Map>) -> Self {
        let mirror = match fetched {
            Ok(refs) => map! { "refs" => refs },
            Err(error) => map! { "refs" => self.refs(remote), "trouble" => error.to_string() },
        };
        let mut mirrors = self.mirrors.clone();
        mirrors.insert(&remote.key, mirror);
        let next = Self { id: String::new(), mirrors };
        Self { id: HashType::Sha256.hex(&next.encode())[..32].into(), ..next }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        msgpack::encode(&map! { "version" => VERSION, "mirrors" => &self.mirrors }.into())
    }

    pub(crate) fn decode(id: &str, bytes: &[u8]) -> Result<Self> {
        let stored = msgpack::decode(bytes, Strings::TextOrBytes)?;
        if stored.get("version") != Some(&VERSION.into()) {
            bail!("its format is from a later release");
        }
        let mirrors = stored.get("mirrors").and_then(Value::as_map).context(|| "it is damaged")?;
        Ok(Self { id: id.into(), mirrors: mirrors.clone() })
    }
}

fn prefix(kind: &str) -> Option<&'static str> {
    [("branch", BRANCHES), ("tag", TAGS)].iter().find(|it| it.0 == kind).map(|it| it.1)
}
