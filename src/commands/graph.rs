//! `sylvite graph`: draws the requisites of a highstate or an orchestration, and applies nothing.

use std::process::ExitCode;

use api::{Args, Ctx, Job, Order, Outline, Result, bail};
use config::Role;
use picture::Diagram;
use value::{Map, Value};

use super::tree::TreeFlags;
use crate::cli::{Command, CommonFlags, Invocation, flags_of, say};
use crate::wiring;

pub const COMMAND: Command = Command {
    name: "graph",
    salt_name: None,
    about: Some("Draw a highstate or an orchestration as text, DOT or Mermaid"),
    flags: flags_of::<Flags>,
    run,
};

const EXAMPLES: &str = "Examples:
  sylvite graph --file-root states --pillar-root pillar --id web1
  sylvite graph --file-root states orch.deploy --out mermaid
  sylvite graph --target 'G@role:db or G@role:web' --out dot";

const SHOW_GRAPH: &str = "state.show_graph";

/// Draws the states of a highstate, or the steps of an orchestration, with their requisites. It
/// compiles the tree here, as `sylvite check` does, or with --target has the minions compile it.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Flags {
    /// SLS names or globs [default: those that the top file assigns]
    sls: Vec<String>,

    /// Ask the minions that this compound target matches, and join their graphs; on the master
    #[arg(long, value_name = "TARGET", conflicts_with_all = ["file_root", "pillar_root", "id", "grains", "run_commands"])]
    target: Option<String>,

    /// The form of the picture
    #[arg(long, value_parser = ["text", "dot", "mermaid"], default_value = "text")]
    out: String,

    #[command(flatten)]
    tree: TreeFlags,
}

impl Flags {
    fn args(&self) -> Result<Args> {
        let mut args = Args::new().arg(self.sls.join(",")).with("pillar", self.tree.pillar()?);
        args = args.with("saltenv", self.tree.saltenv.as_ref());
        args = args.with("pillarenv", self.tree.pillarenv.as_ref());
        args.named.retain(|_, value| value.is_truthy());
        Ok(args)
    }
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let (diagram, problems) = match &flags.target {
        Some(target) => from_minions(&master(&invocation, &flags.tree)?, target, &flags.args()?)?,
        None => (from_tree(&flags)?, Vec::new()),
    };
    say(&match flags.out.as_str() {
        "dot" => diagram.to_dot(),
        "mermaid" => diagram.to_mermaid(),
        _ => diagram.to_text(),
    });
    problems.iter().for_each(|problem| eprintln!("{problem}"));
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn from_tree(flags: &Flags) -> Result<Diagram> {
    let tree = flags.tree.open()?;
    let cx = check::guarded(&tree.cx, flags.tree.run_commands)?;
    Ok(Diagram::of(&outline(&cx.call(SHOW_GRAPH, flags.args()?)?)?))
}

fn master(invocation: &Invocation, tree: &TreeFlags) -> Result<Ctx> {
    let (config_dir, log_level) = (tree.config_dir.clone(), Some(tree.log_level.clone()));
    let common = CommonFlags { config_dir, log_level, ..CommonFlags::default() };
    wiring::master_context(common.load(invocation, Role::Master, Map::new())?, Job::default())
}

/// The diagram, and why any minion is missing from it.
fn from_minions(cx: &Ctx, target: &str, args: &Args) -> Result<(Diagram, Vec<String>)> {
    let gathered = cx.fleet()?.gather(&Order::new(target, "compound", SHOW_GRAPH, args))?;
    if gathered.answers.is_empty() && gathered.absent.is_empty() {
        bail!("No minion matches '{target}'");
    }
    let mut problems: Vec<_> =
        gathered.absent.iter().map(|it| format!("{it}: No response")).collect();
    let mut runs = Vec::new();
    for (minion, answer) in gathered.answers {
        match outline(&answer.value) {
            Ok(outline) => runs.push((minion, outline)),
            Err(error) => {
                problems.push(format!("{minion}: {}", picture::visible(&error.to_string())))
            }
        }
    }
    let resolve = |tgt: &Value, tgt_type: &str| {
        let matched = runners::minions::matching(cx, tgt, tgt_type, None);
        matched
            .inspect_err(|error| tracing::error!("Cannot tell who '{tgt}' is: {error}"))
            .unwrap_or_default()
    };
    Ok((Diagram::joined(&runs, &resolve), problems))
}

/// Anything but a graph is the reason why there is none.
fn outline(shown: &Value) -> Result<Outline> {
    match (shown.to::<Outline>(), shown.to::<Vec<String>>()) {
        (Ok(outline), _) if outline.0.is_empty() => {
            bail!("There are no states to draw. Name SLS files, or a minion that the top file has")
        }
        (Ok(outline), _) => Ok(outline),
        (_, Ok(errors)) => bail!("{}", errors.join("\n")),
        _ => bail!("{shown}"),
    }
}
