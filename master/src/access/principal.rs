//! Someone whose identity has been established, with their rights. Nothing else can publish.

use std::net::SocketAddr;
use std::sync::Arc;

use api::{Args, Kind};
use proto::MinionId;
use proto::message::Credentials;
use value::Value;

use super::local_keys::Holder;
use super::login::{self, Login};
use super::rules::Rules;
use super::{Denial, Ledger, socket_owner};
use crate::master::Master;
use crate::pool::Pool;
use crate::roster::Member;

/// How many minions a refusal names.
const NAMED_MINIONS: usize = 5;
const FIND_JOB: &str = "saltutil.find_job";

/// Whether a permission holds for any minion, or only for those that were checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Some,
    All,
}

#[derive(Clone)]
pub struct Principal {
    /// The `user` of their jobs.
    name: String,
    /// How they proved themselves, and as whom: `key:ann`, `pam:ann`, `peer:web1`, `reactor` …
    origin: String,
    /// Their rules, and the setting that those come from. `None` for those who may do anything.
    limits: Option<(String, Rules)>,
    /// Their rules at the masters that the job has come through.
    also: Vec<Rules>,
    /// The local account that may read their jobs' events.
    reader: Option<u32>,
    peer: Option<MinionId>,
}

impl Principal {
    /// The daemon, acting on its own configuration.
    pub fn internal(master: &Master, origin: &str) -> Self {
        let name = master.access.local_keys.owner.name.clone();
        Self {
            name,
            origin: origin.into(),
            limits: None,
            also: Vec::new(),
            reader: None,
            peer: None,
        }
    }

    /// A minion. As in Salt, its jobs run under the name of the master's user.
    pub fn of_peer(master: &Master, member: &Member) -> Self {
        let limits = Some(("peer".into(), master.access.peer.for_minion(&member.id)));
        let origin = format!("peer:{}", member.id);
        Self { limits, peer: Some(member.id.clone()), ..Self::internal(master, &origin) }
    }

    /// `claimed` is who the request says it is from. Only the master's own key makes that count.
    pub async fn authenticate(
        master: &Arc<Master>,
        credentials: Credentials,
        claimed: Option<&str>,
        from: SocketAddr,
    ) -> Result<Self, Denial> {
        let login = match credentials {
            Credentials::None => return Self::by_key(master, "", claimed),
            Credentials::Key(key) => return Self::by_key(master, &key, claimed),
            Credentials::Token(token) => login::by_token(master, token).await?,
            Credentials::Password { eauth, username, password } => {
                login::by_password(master, Login { eauth, name: username }, password, from).await?
            }
        };
        Ok(master.work(Pool::Login, move |master| Ok(Self::of_login(master, login, from))).await?)
    }

    fn by_key(master: &Master, key: &str, claimed: Option<&str>) -> Result<Self, Denial> {
        let (access, settings) = (&master.access, &master.config.access);
        let limits = |user| Some(("publisher_acl".into(), access.publisher_acl.for_user(user)));
        let (name, limits, reader) = match access.local_keys.holder(key) {
            Some(Holder::Guest(user)) => (user.name.as_str(), limits(&user.name), Some(user.uid)),
            Some(Holder::Master) => {
                let name = claimed.unwrap_or(&access.local_keys.owner.name);
                let binding = settings.sudo_acl && !settings.publisher_acl.is_empty();
                (name, name.strip_prefix("sudo_").filter(|_| binding).and_then(limits), None)
            }
            None => {
                let user = claimed.unwrap_or("The user");
                return Err(Denial::unauthenticated(format!(
                    "{user:.64} has no key for this master: only root, the master's own user and \
                     those in publisher_acl when it started have one."
                )));
            }
        };
        let (origin, also) = (format!("key:{name}"), Vec::new());
        Ok(Self { name: name.into(), origin, limits, also, reader, peer: None })
    }

    fn of_login(master: &Master, login: Login, from: SocketAddr) -> Self {
        let rules = master.access.logins.rules(&master.config, &login);
        Self {
            origin: format!("{}:{}", login.eauth, login.name),
            limits: Some((format!("external_auth:{}", login.eauth), rules)),
            name: login.name,
            also: Vec::new(),
            reader: socket_owner::of(from, master.config.master.ret_port),
            peer: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn reader(&self) -> Option<u32> {
        self.reader
    }

    pub fn peer(&self) -> Option<&MinionId> {
        self.peer.as_ref()
    }

    pub fn is_unrestricted(&self) -> bool {
        self.limits.is_none()
    }

    /// Adds rule lists from other masters. They can only take rights away.
    #[must_use]
    pub fn bound_by<'a>(
        mut self,
        master: &Master,
        lists: impl IntoIterator<Item = &'a Value>,
    ) -> Self {
        let parse = |list| Rules::parse(&master.config, "The rules from another master", list);
        self.also.extend(lists.into_iter().map(parse));
        self
    }

    /// Every rule list that binds them, for a master that knows minions which this one does not.
    pub fn portable_limits(&self) -> Vec<Value> {
        self.limits.iter().map(|(_, rules)| rules).chain(&self.also).map(Rules::portable).collect()
    }

    /// Every function of the job must be allowed on every one of these minions.
    pub fn may_publish(
        &self,
        master: &Master,
        calls: &[(String, Args)],
        minions: &[Arc<Member>],
    ) -> Result<Reach, Denial> {
        let covers = |target: &_| minions.iter().all(|minion| master.is_matched(minion, target));
        let mut least = Reach::All;
        for (fun, args) in calls {
            if self.peer.is_some() && fun.starts_with("publish.") {
                return Err(Denial::unauthorized("A minion may never publish a publish function."));
            }
            let missing = |at: &str| self.lacks_rule(at, &format!("{fun} on {}", some_of(minions)));
            if let Some((setting, rules)) = &self.limits {
                let own =
                    || self.asks_after_own_job(&master.ledger, fun, args).then_some(Reach::All);
                let reach = rules.reach(fun, args, covers).or_else(own);
                least = least.min(reach.ok_or_else(|| missing(setting))?);
            }
            // Salt's master lets any user ask after a job, whatever the rules that it sends along.
            for rules in self.also.iter().filter(|_| self.peer.is_some() || fun != FIND_JOB) {
                let reach = rules.reach(fun, args, covers);
                least = least.min(reach.ok_or_else(|| missing("another tier's settings"))?);
            }
        }
        Ok(least)
    }

    /// `salt` asks this of silent minions. For another's job, the answer would show its arguments.
    fn asks_after_own_job(&self, ledger: &Ledger, fun: &str, args: &Args) -> bool {
        let own = |jid: &Value| ledger.is_from(&jid.to_string(), self);
        fun == FIND_JOB
            && args.named.is_empty()
            && matches!(&args.positional[..], [jid] if own(jid))
    }

    pub fn may_call(&self, kind: Kind, fun: &str, args: &Args) -> Result<(), Denial> {
        match &self.limits {
            Some((setting, rules)) if !rules.allow_on_master(kind, fun, args) => {
                let area = if kind == Kind::Wheel { "@wheel" } else { "@runner" };
                Err(self.lacks_rule(setting, &format!("{fun} ({area})")))
            }
            _ => Ok(()),
        }
    }

    fn lacks_rule(&self, setting: &str, what: &str) -> Denial {
        let who = self.peer.as_deref().unwrap_or(&self.name);
        Denial::unauthorized(format!("No rule in {setting} lets {who} run {what}."))
    }
}

fn some_of(minions: &[Arc<Member>]) -> String {
    let named: Vec<_> = minions.iter().take(NAMED_MINIONS).map(|it| it.id.as_str()).collect();
    match minions.len() - named.len() {
        0 if named.is_empty() => "this target".into(),
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
