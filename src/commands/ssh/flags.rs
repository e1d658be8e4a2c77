//! The command line of `salt-ssh`. Fields are named as a Saltfile names them.

use std::path::PathBuf;

use api::{Args, Context, Order, Result};
use ssh::Copying;
use value::{Map, argument, map};

use crate::cli::{CommonFlags, OutputFlags, TargetFlags};

const EXAMPLES: &str = "Examples:
  salt-ssh -i web1 test.ping
  salt-ssh 'web*' state.apply test=True
  salt-ssh -L db1,db2 -r 'df -h /'
  salt-ssh --askpass --key-deploy admin@10.0.0.7 test.ping";

/// Only ids can be matched. The flags for other targets are there to be refused with that reason.
fn hide_other_targets(arg: clap::Arg) -> clap::Arg {
    let others =
        ["grain", "grain_pcre", "pillar", "pillar_pcre", "ipcidr", "compound", "delimiter"];
    if others.contains(&arg.get_id().as_str()) { arg.hide(true) } else { arg }
}

/// Runs a function or a shell command over ssh, on hosts of the roster. They need no minion.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
#[command(mut_args(hide_other_targets))]
#[command(mut_arg("nodegroup", |arg| arg.help("A name from the master's ssh_list_nodegroups")))]
pub struct Flags {
    /// Ids in the roster, or else [USER@]HOST
    #[arg(required_unless_present = "list_hosts")]
    target: Option<String>,

    /// The function, such as state.apply, or with -r the command
    #[arg(required_unless_present = "list_hosts")]
    function: Option<String>,

    /// Its arguments, read as YAML; key=value is a keyword argument
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,

    /// Run a shell command, and copy nothing to the hosts
    #[arg(short, long = "raw-shell", alias = "raw")]
    raw_shell: bool,

    /// Print the roster's ids with their addresses
    #[arg(short = 'H', long = "hosts")]
    pub list_hosts: bool,

    /// The roster's format: flat
    #[arg(long, value_name = "FORMAT")]
    roster: Option<String>,

    /// The roster [default: roster, in the folder of the configuration]
    #[arg(long, value_name = "FILE")]
    roster_file: Option<PathBuf>,

    /// Work on this many hosts at once [default: 25]
    #[arg(long = "max-procs", value_name = "N")]
    ssh_max_procs: Option<usize>,

    /// Print the job's id
    #[arg(short, long)]
    pub verbose: bool,

    /// Print all results as one, when the last has come
    #[arg(short, long)]
    pub r#static: bool,

    /// Give the job this id
    #[arg(long)]
    jid: Option<String>,

    /// Leave these keyword arguments as text
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,

    /// Remove the copy of the binary from each host afterwards
    #[arg(short = 'w', long = "wipe")]
    ssh_wipe: bool,

    /// Copy the binary to a folder with a random name, and remove that afterwards
    #[arg(short = 'W', long)]
    rand_thin_dir: bool,

    /// Copy the binary even to hosts that have it
    #[arg(short = 't', long, alias = "thin")]
    regen_thin: bool,

    #[command(flatten)]
    login: Login,

    #[command(flatten)]
    needless: Needless,

    #[command(flatten)]
    targeting: TargetFlags,

    #[command(flatten)]
    pub output: OutputFlags,

    #[command(flatten)]
    pub common: CommonFlags,

    /// What a Saltfile calls --log-file.
    #[arg(long, hide = true)]
    ssh_log_file: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logging in (the roster goes before these)")]
struct Login {
    /// The account [default: root]
    #[arg(long = "user", value_name = "NAME")]
    ssh_user: Option<String>,

    /// The private key [default: ssh/salt-ssh.rsa in pki_dir]
    #[arg(long = "priv", value_name = "FILE")]
    ssh_priv: Option<String>,

    /// Its passphrase
    #[arg(long = "priv-passwd", value_name = "TEXT")]
    ssh_priv_passwd: Option<String>,

    /// The account's password, for ssh and for sudo
    #[arg(long = "passwd", value_name = "TEXT")]
    ssh_passwd: Option<String>,

    /// Ask for that password
    #[arg(long = "askpass")]
    ssh_askpass: bool,

    /// Add the key to the account's authorized_keys first
    #[arg(long = "key-deploy")]
    ssh_key_deploy: bool,

    /// Offer only that key, and none from ssh's agent
    #[arg(long = "identities-only")]
    ssh_identities_only: bool,

    /// Run the function through sudo
    #[arg(long = "sudo")]
    ssh_sudo: bool,

    /// Take any host key, and remember those of new hosts
    #[arg(short, long)]
    ignore_host_keys: bool,

    /// Take any host key, and remember none
    #[arg(long)]
    no_host_keys: bool,

    /// An option as ssh takes it after -o; may be repeated
    #[arg(long = "ssh-option", value_name = "OPTION")]
    ssh_options: Vec<String>,

    /// Arguments for ssh's -R
    #[arg(long = "remote-port-forwards", value_name = "FORWARD,...")]
    ssh_remote_port_forwards: Option<String>,

    /// Never give up a host that has fallen silent
    #[arg(long)]
    disable_keepalive: bool,

    /// How long ssh waits between questions to a silent host [default: 60]
    #[arg(long = "keepalive-interval", value_name = "SECONDS")]
    ssh_keepalive_interval: Option<u32>,

    /// How many of those may go unanswered [default: 3]
    #[arg(long = "keepalive-count-max", value_name = "N")]
    ssh_keepalive_count_max: Option<u32>,
}

/// Nothing is cached on the master, and a host fetches whichever files it comes to need, so these
/// have nothing to do.
#[derive(clap::Args)]
struct Needless {
    #[arg(long, alias = "refresh", hide = true)]
    refresh_cache: bool,

    #[arg(long, hide = true)]
    extra_filerefs: Vec<String>,
}

impl Flags {
    /// The settings that these flags override.
    pub fn settings(&self) -> Result<Map> {
        let login = &self.login;
        let asked = login.ssh_askpass.then(|| rpassword::prompt_password("Password: "));
        let asked = asked.transpose().context(|| "Cannot ask for the password")?;
        let mut settings = map! {
            "roster" => self.roster.as_ref(),
            "roster_file" => self.roster_file.as_ref(),
            "ssh_max_procs" => self.ssh_max_procs,
            "ssh_wipe" => self.ssh_wipe.then_some(true),
            "ssh_log_file" => self.ssh_log_file.as_ref(),
            "ssh_user" => login.ssh_user.as_ref(),
            "ssh_priv" => login.ssh_priv.as_ref(),
            "ssh_priv_passwd" => login.ssh_priv_passwd.as_ref(),
            "ssh_passwd" => asked.as_ref().or(login.ssh_passwd.as_ref()),
            "ssh_identities_only" => login.ssh_identities_only.then_some(true),
            "ssh_sudo" => login.ssh_sudo.then_some(true),
            "ignore_host_keys" => login.ignore_host_keys.then_some(true),
            "no_host_keys" => login.no_host_keys.then_some(true),
            "ssh_options" => Some(&login.ssh_options[..]).filter(|it| !it.is_empty()),
            "ssh_remote_port_forwards" => login.ssh_remote_port_forwards.as_ref(),
            "ssh_keepalive" => login.disable_keepalive.then_some(false),
            "ssh_keepalive_interval" => login.ssh_keepalive_interval,
            "ssh_keepalive_count_max" => login.ssh_keepalive_count_max,
        };
        settings.retain(|_, value| !value.is_null());
        settings.extend(self.output.settings());
        Ok(settings)
    }

    pub fn copying(&self) -> Copying {
        match (self.rand_thin_dir, self.regen_thin) {
            (true, _) => Copying::Throwaway,
            (false, true) => Copying::Always,
            (false, false) => Copying::IfAbsent,
        }
    }

    pub fn deploys_key(&self) -> bool {
        self.login.ssh_key_deploy
    }

    pub fn order(&self) -> Result<Order> {
        let function = self.function.as_deref().unwrap_or_default();
        let (fun, (positional, named)) = match self.raw_shell {
            true => {
                let words = self.function.iter().chain(&self.arguments);
                (ssh::RAW_SHELL, (words.map(Into::into).collect(), Map::new()))
            }
            false => (function, argument::parse_words(&self.arguments, &self.no_parse)),
        };
        let target = self.targeting.read(self.target.as_deref().unwrap_or_default());
        let jid = self.jid.as_deref().map_or_else(|| Ok(proto::Jid::now()), proto::Jid::new)?;
        let order = Order::new(target, self.targeting.kind(), fun, &Args { positional, named });
        Ok(Order { jid: jid.to_string(), ..order })
    }
}
