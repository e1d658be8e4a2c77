//! The flags of `salt-key` that make, list and revoke join tokens.
//!
//! These are not wheel functions, because a wheel function's result is an event and part of the
//! job history.

use api::{Context, Result, bail};
use config::Config;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use master::{JoinTokens, Terms, TokenRecord};
use value::{Map, map};

/// What would be ignored beside these flags.
const OTHER_WORK: [&str; 15] = [
    "eauth",
    "list",
    "list_all",
    "print",
    "print_all",
    "accept",
    "accept_all",
    "reject",
    "reject_all",
    "delete",
    "delete_all",
    "finger",
    "finger_all",
    "gen_keys",
    "gen_signature",
];

#[derive(clap::Args)]
#[command(next_help_heading = "Join tokens")]
#[command(group = clap::ArgGroup::new("token_action").conflicts_with_all(OTHER_WORK))]
pub struct TokenFlags {
    /// Print a new token that gets minions with these ids accepted
    #[arg(long, value_name = "IDS", group = "token_action")]
    create_token: Option<String>,
    /// How long it is good for, such as 90, 15m, 12h or 30d [default: 1h]
    #[arg(long, value_name = "TIME", requires = "create_token", value_parser = lifetime)]
    ttl: Option<SignedDuration>,
    /// How many keys it may let in: a number, or 'unlimited' [default: 1]
    #[arg(long, value_name = "COUNT", requires = "create_token", value_parser = uses)]
    uses: Option<Uses>,
    /// List the join tokens
    #[arg(long, group = "token_action")]
    list_tokens: bool,
    /// Revoke the token with this id; the keys that it let in stay
    #[arg(long, value_name = "ID", group = "token_action")]
    revoke_token: Option<String>,
}

#[derive(Clone, Copy)]
struct Uses(Option<u64>);

pub enum Outcome {
    Created { token: String, details: Map },
    Listed(Map),
    Revoked(String),
}

impl TokenFlags {
    /// `None` if no flag asks for anything.
    pub fn run(&self, config: &Config) -> Result<Option<Outcome>> {
        let tokens = JoinTokens::new(config);
        Ok(Some(match (&self.create_token, &self.revoke_token) {
            (Some(ids), _) => self.create(&tokens, ids)?,
            (_, Some(named)) => revoke(&tokens, named)?,
            _ if self.list_tokens => {
                let entry = |record: &TokenRecord| (record.verifier.id(), describe(record));
                Outcome::Listed(tokens.list()?.iter().map(entry).collect())
            }
            _ => return Ok(None),
        }))
    }

    fn create(&self, tokens: &JoinTokens, ids: &str) -> Result<Outcome> {
        let ids: Vec<String> = ids.split(',').map(|glob| glob.trim().into()).collect();
        if ids.iter().any(String::is_empty) {
            bail!("--create-token takes globs for minion ids, such as 'ci-*', and one is empty");
        }
        let ttl = self.ttl.unwrap_or(SignedDuration::from_hours(1));
        let expires = Timestamp::now().checked_add(ttl).context(|| "--ttl is too long")?;
        let terms = Terms { ids, expires, uses: self.uses.map_or(Some(1), |uses| uses.0) };
        let token = tokens.create(terms.clone())?;
        let mut details = map! { "token" => token.reveal(), "id" => token.verifier().id() };
        details.extend(describe(&TokenRecord { verifier: token.verifier(), terms, used: 0 }));
        Ok(Outcome::Created { token: token.reveal(), details })
    }
}

/// A whole token is taken too, since that is what someone who has found a leak holds.
fn revoke(tokens: &JoinTokens, named: &str) -> Result<Outcome> {
    let id = named.split('.').nth(1).unwrap_or(named);
    if !tokens.revoke(id)? {
        bail!("There is no join token with the id '{id:.16}'. --list-tokens shows the ids.");
    }
    Ok(Outcome::Revoked(id.into()))
}

fn describe(record: &TokenRecord) -> Map {
    let state = match (record.has_expired(), record.is_spent()) {
        (true, _) => "expired",
        (_, true) => "spent",
        _ => "valid",
    };
    map! {
        "ids" => &record.terms.ids[..],
        "expires" => format!("{:.0}", record.terms.expires),
        "uses" => record.terms.uses.map_or("unlimited".into(), value::Value::from),
        "used" => record.used,
        "state" => state,
    }
}

fn lifetime(text: &str) -> Result<SignedDuration, &'static str> {
    let with_unit =
        || text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok();
    let parsed = text.parse().ok().map(SignedDuration::from_secs).or_else(with_unit);
    parsed.filter(|it| it.is_positive()).ok_or("use seconds, or a time such as 15m, 12h or 30d")
}

fn uses(text: &str) -> Result<Uses, &'static str> {
    match text.parse() {
        Ok(count @ 1..) => Ok(Uses(Some(count))),
        _ if text == "unlimited" => Ok(Uses(None)),
        _ => Err("use a number from 1 up, or 'unlimited'"),
    }
}
