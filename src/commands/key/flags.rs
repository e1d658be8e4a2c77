//! The command line of `salt-key`.

use std::path::PathBuf;

use api::Args;
use clap::Arg;

use super::tokens::TokenFlags;
use crate::cli::{CommonFlags, LoginFlags, OutputFlags};

const EXAMPLES: &str = "Examples:
  salt-key
  salt-key --finger web1
  salt-key --accept 'web*'
  salt-key --yes --delete old1,old2";

/// Manages minions' keys. Where a flag takes IDS, those are globs, separated by commas.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES, mut_args = free_letters)]
pub struct Flags {
    #[command(flatten)]
    pub action: Action,

    /// Answer yes to the question
    #[arg(short, long, help_heading = "Accepting, rejecting and deleting")]
    pub yes: bool,

    /// Print nothing but errors
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,

    /// Run as this user
    #[arg(short, long, help_heading = "General")]
    pub user: Option<String>,

    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub making: Making,
    #[command(flatten)]
    pub tokens: TokenFlags,
    #[command(flatten)]
    pub login: LoginFlags,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub common: CommonFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Actions")]
pub struct Action {
    /// List the keys that are accepted, unaccepted, rejected or denied, or all
    #[arg(short, long, value_name = "STATE", value_parser = state)]
    list: Option<String>,
    /// List all keys, as without any flag
    #[arg(short = 'L', long)]
    list_all: bool,
    /// Print keys
    #[arg(short, long, value_name = "IDS")]
    print: Option<String>,
    /// Print all keys
    #[arg(short = 'P', long)]
    print_all: bool,
    /// Accept pending keys
    #[arg(short, long, value_name = "IDS")]
    accept: Option<String>,
    /// Accept all pending keys
    #[arg(short = 'A', long)]
    accept_all: bool,
    /// Reject pending keys
    #[arg(short, long, value_name = "IDS")]
    reject: Option<String>,
    /// Reject all pending keys
    #[arg(short = 'R', long)]
    reject_all: bool,
    /// Delete keys
    #[arg(short, long, value_name = "IDS")]
    delete: Option<String>,
    /// Delete all keys
    #[arg(short = 'D', long)]
    delete_all: bool,
    /// Print fingerprints
    #[arg(short, long, value_name = "IDS")]
    finger: Option<String>,
    /// Print all fingerprints
    #[arg(short = 'F', long)]
    finger_all: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Accepting, rejecting and deleting")]
pub struct Scope {
    /// Also accept rejected keys, or reject accepted ones
    #[arg(long)]
    include_all: bool,
    /// Also reject accepted keys
    #[arg(long)]
    include_accepted: bool,
    /// Also accept rejected keys
    #[arg(long)]
    include_rejected: bool,
    /// Also accept or reject denied keys
    #[arg(long)]
    include_denied: bool,
    /// With False, leave a removed minion able to read jobs until the master restarts
    #[arg(long, value_name = "BOOL", conflicts_with = "eauth")]
    pub rotate_aes_key: Option<String>,
    /// With True, keep a removed minion's grains, pillar and mine
    #[arg(long, value_name = "BOOL", conflicts_with = "eauth")]
    pub preserve_minions: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Making keys")]
pub struct Making {
    /// Make the key pair NAME.pem and NAME.pub
    #[arg(long, value_name = "NAME")]
    gen_keys: Option<String>,
    /// In this folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    gen_keys_dir: PathBuf,
    /// Of this size
    #[arg(long, value_name = "BITS", value_parser = clap::value_parser!(u32).range(2048..=32_768))]
    keysize: Option<u32>,
    /// Sign the master's public key, for master_use_pubkey_signature
    #[arg(long)]
    gen_signature: bool,
    /// With this private key
    #[arg(long = "priv", value_name = "FILE")]
    private: Option<PathBuf>,
    /// Sign this public key
    #[arg(long = "pub", value_name = "FILE")]
    public: Option<PathBuf>,
    /// Write the signature in this folder
    #[arg(long, value_name = "DIR")]
    signature_path: Option<PathBuf>,
    /// Make the signing key if there is none
    #[arg(long)]
    auto_create: bool,
}

/// Here `-a` accepts and `-l` lists, so the shared flags do without their letters.
fn free_letters(flag: Arg) -> Arg {
    if matches!(flag.get_id().as_str(), "eauth" | "log_level") { flag.short(None) } else { flag }
}

fn state(word: &str) -> Result<String, String> {
    let known = ["acc", "pre", "un", "rej", "den", "all"].iter().any(|it| word.starts_with(it));
    known
        .then(|| word.into())
        .ok_or_else(|| "use accepted, unaccepted, rejected, denied or all".into())
}

impl Action {
    /// The verb and its globs. Of several flags the one counts that counts in Salt.
    pub fn chosen(&self) -> (&'static str, &str) {
        let choices = [
            ("list", &self.list, self.list_all),
            ("print", &self.print, self.print_all),
            ("accept", &self.accept, self.accept_all),
            ("reject", &self.reject, self.reject_all),
            ("delete", &self.delete, self.delete_all),
            ("finger", &self.finger, self.finger_all),
        ];
        let chosen = choices.into_iter().find_map(|(verb, some, all)| {
            let everything = if verb == "list" { "all" } else { "*" };
            Some((verb, some.as_deref().or(all.then_some(everything))?))
        });
        chosen.unwrap_or(("list", "all"))
    }
}

impl Scope {
    /// The states beside pending that the verb reaches: each one's word, and its folder.
    pub fn further(&self, verb: &str) -> Vec<(&'static str, &'static str)> {
        let opposite = match verb {
            "accept" => ("rejected", "minions_rejected", self.include_rejected || self.include_all),
            "reject" => ("accepted", "minions", self.include_accepted || self.include_all),
            _ => return Vec::new(),
        };
        let states = [opposite, ("denied", "minions_denied", self.include_denied)].into_iter();
        states.filter_map(|(word, folder, included)| included.then_some((word, folder))).collect()
    }
}

impl Making {
    pub fn call(&self) -> Option<(&'static str, Args)> {
        let size = Args::new().with("keysize", self.keysize);
        if let Some(name) = &self.gen_keys {
            return Some(("gen_keys", size.arg(&self.gen_keys_dir).arg(name)));
        }
        let paths = [&self.private, &self.public, &self.signature_path];
        let args = paths.into_iter().fold(size, |args, path| args.arg(path.as_ref()));
        self.gen_signature.then(|| ("gen_signature", args.arg(self.auto_create)))
    }
}
