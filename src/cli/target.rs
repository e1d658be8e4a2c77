//! The flags that say how a target is read.

use value::Value;

#[derive(clap::Args)]
#[command(next_help_heading = "Target (a glob on the id, unless one of these is given)")]
#[group(skip)]
pub struct TargetFlags {
    /// A regular expression on the id
    #[arg(short = 'E', long, group = "kind")]
    pcre: bool,

    /// Ids, separated by commas
    #[arg(short = 'L', long, group = "kind")]
    list: bool,

    /// A glob on a grain, as in os:Deb*
    #[arg(short = 'G', long, group = "kind")]
    grain: bool,

    /// A regular expression on a grain
    #[arg(short = 'P', long, group = "kind")]
    grain_pcre: bool,

    /// A glob on a pillar value, as in role:web
    #[arg(short = 'I', long, group = "kind")]
    pillar: bool,

    /// A regular expression on a pillar value
    #[arg(short = 'J', long, group = "kind")]
    pillar_pcre: bool,

    /// An address or a network, as in 10.0.0.0/8
    #[arg(short = 'S', long, group = "kind")]
    ipcidr: bool,

    /// A name from the master's nodegroups
    #[arg(short = 'N', long, group = "kind")]
    nodegroup: bool,

    /// Several of these, as in 'G@os:Debian and not db*'
    #[arg(short = 'C', long, group = "kind")]
    compound: bool,

    /// What separates the keys in a grain or pillar target
    #[arg(long, default_value = ":")]
    pub delimiter: String,
}

impl TargetFlags {
    /// Salt's `tgt_type`.
    pub fn kind(&self) -> &'static str {
        let kinds = [
            (self.pcre, "pcre"),
            (self.list, "list"),
            (self.grain, "grain"),
            (self.grain_pcre, "grain_pcre"),
            (self.pillar, "pillar"),
            (self.pillar_pcre, "pillar_pcre"),
            (self.ipcidr, "ipcidr"),
            (self.nodegroup, "nodegroup"),
            (self.compound, "compound"),
        ];
        kinds.into_iter().find(|(chosen, _)| *chosen).map_or("glob", |(_, kind)| kind)
    }

    pub fn read(&self, written: &str) -> Value {
        let ids =
            written.split(|c: char| c == ',' || c.is_whitespace()).filter(|id| !id.is_empty());
        if self.list { ids.collect() } else { written.into() }
    }
}
