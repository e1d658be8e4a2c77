//! A diagram as text, DOT and Mermaid. Nodes go by number, so a name is only ever a label.

use super::{Diagram, Edge, Node};
use crate::visible;

impl Diagram {
    /// The states in run order, each with what it waits for.
    pub fn to_text(&self) -> String {
        let mut needs = vec![Vec::new(); self.nodes.len()];
        self.edges.iter().for_each(|edge| needs[edge.dependent].push(edge));
        let digits = self.nodes.len().to_string().len();
        let mut lines = Vec::new();
        for (heading, nodes) in self.sections() {
            lines.extend(heading.map(|heading| format!("{}:", visible(heading))));
            for (number, node) in nodes {
                lines.push(format!(
                    "{:>digits$}  {}  [{}]",
                    number + 1,
                    visible(&node.id),
                    visible(&node.detail)
                ));
                for (place, edge) in needs[number].iter().enumerate() {
                    let branch = if place + 1 == needs[number].len() { "└─" } else { "├─" };
                    lines.push(format!(
                        "{:digits$}  {branch} {}",
                        "",
                        visible(&self.describe(edge))
                    ));
                }
            }
        }
        lines.join("\n")
    }

    pub fn to_dot(&self) -> String {
        let node = |(number, node): (usize, &Node)| {
            let style = if node.group.is_none() { ", style=\"rounded,dashed\"" } else { "" };
            format!("  n{number} [label=\"{}\\n{}\"{style}];", dot(&node.id), dot(&node.detail))
        };
        let mut lines = vec!["digraph states {".into(), "  rankdir=LR;".into()];
        lines.push("  node [shape=box, style=rounded];".to_owned());
        for (number, (heading, nodes)) in self.sections().enumerate() {
            lines.extend(
                heading
                    .map(|it| format!("  subgraph cluster{number} {{\n  label=\"{}\";", dot(it))),
            );
            lines.extend(nodes.map(node));
            lines.extend(heading.map(|_| "  }".into()));
        }
        lines.extend(self.outsiders().map(node));
        lines.extend(self.edges.iter().map(|edge| {
            let style = if edge.is_remote { ", style=dashed" } else { "" };
            format!(
                "  n{} -> n{} [label=\"{}\"{style}];",
                edge.need,
                edge.dependent,
                dot(&edge.keyword)
            )
        }));
        lines.join("\n") + "\n}"
    }

    pub fn to_mermaid(&self) -> String {
        let node = |(number, node): (usize, &Node)| {
            let label = format!("\"{}<br>{}\"", mermaid(&node.id), mermaid(&node.detail));
            match node.group {
                Some(_) => format!("  n{number}[{label}]"),
                None => format!("  n{number}([{label}])"),
            }
        };
        let mut lines = vec!["flowchart LR".to_owned()];
        for (number, (heading, nodes)) in self.sections().enumerate() {
            lines.extend(heading.map(|it| format!("  subgraph g{number}[\"{}\"]", mermaid(it))));
            lines.extend(nodes.map(node));
            lines.extend(heading.map(|_| "  end".into()));
        }
        lines.extend(self.outsiders().map(node));
        lines.extend(self.edges.iter().map(|edge| {
            let arrow = if edge.is_remote { "-.->" } else { "-->" };
            format!("  n{} {arrow}|\"{}\"| n{}", edge.need, mermaid(&edge.keyword), edge.dependent)
        }));
        lines.join("\n")
    }

    fn sections(
        &self,
    ) -> impl Iterator<Item = (Option<&String>, impl Iterator<Item = (usize, &Node)>)> {
        (0..self.groups.len().max(1)).map(move |group| {
            let nodes = self.nodes.iter().enumerate().filter(move |it| it.1.group == Some(group));
            (self.groups.get(group), nodes)
        })
    }

    fn outsiders(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.group.is_none())
    }

    fn describe(&self, edge: &Edge) -> String {
        let (keyword, need, number) = (&edge.keyword, &self.nodes[edge.need], edge.need + 1);
        match need.group.and_then(|group| self.groups.get(group)) {
            _ if !edge.is_remote => format!("{keyword} {} ({number})", need.id),
            Some(minions) => format!("{keyword} remote {} ({number}) on {minions}", need.id),
            None => format!("{keyword} remote {} {}", need.id, need.detail),
        }
    }
}

/// Graphviz reads HTML's entities in a quoted label too.
fn dot(text: &str) -> String {
    visible(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

/// Mermaid finds HTML, Markdown, icons and directives even between quotes, so all but the plainest
/// characters go by their numbers.
fn mermaid(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " .,-/".contains(c);
    let spelled = |c: char| if is_plain(c) { c.into() } else { format!("#{};", u32::from(c)) };
    // It finds an icon's name even so, unless a word joiner breaks that up.
    visible(text).replace(":fa-", ":\u{2060}fa-").chars().map(spelled).collect()
}
