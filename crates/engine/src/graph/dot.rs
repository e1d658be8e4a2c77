//! The graph in Graphviz's DOT language.

use super::{Graph, NodeId};

impl Graph {
    pub fn to_dot(&self) -> String {
        let nodes = (0..self.nodes.len()).map(|node| {
            format!("  \"{}\" [label=\"{}\"];\n", self.dot_name(node), self.dot_label(node))
        });
        let edges = self.nodes.iter().enumerate().flat_map(|(need, node)| {
            node.dependents.iter().flat_map(move |(dependent, kinds)| {
                let (from, to) = (self.dot_name(need), self.dot_name(dependent));
                let line = move |label| format!("  \"{from}\" -> \"{to}\" [label=\"{label}\"];\n");
                kinds.iter().map(|kind| kind.keyword()).map(line)
            })
        });
        let lines = nodes.chain(edges).chain(self.dot_remotes());
        format!("digraph G {{\n{}}}", lines.collect::<String>())
    }

    fn dot_remotes(&self) -> impl Iterator<Item = String> {
        let nodes = self.remotes.iter().enumerate().map(|(id, remote)| {
            let label = escape(&remote.to_string());
            format!("  \"remote {id}\" [label=\"{label}\", style=dashed];\n")
        });
        let edges = self.nodes.iter().enumerate().flat_map(move |(node, it)| {
            it.remotes.iter().map(move |(id, kind)| {
                let (to, label) = (self.dot_name(node), kind.keyword());
                format!("  \"remote {id}\" -> \"{to}\" [label=\"{label}\", style=dashed];\n")
            })
        });
        nodes.chain(edges)
    }

    fn dot_name(&self, node: NodeId) -> String {
        let suffix = if self.nodes[node].is_preview { "_|-__prereq_test__" } else { "" };
        escape(&self.chunks[self.nodes[node].chunk].tag()) + suffix
    }

    fn dot_label(&self, node: NodeId) -> String {
        let chunk = &self.chunks[self.nodes[node].chunk];
        let label = format!("{}\\n{}", escape(&chunk.full_function()), escape(&chunk.id));
        match chunk.name().to_string() {
            name if name == *chunk.id => label,
            name => format!("{label}\\n({})", escape(&name)),
        }
    }
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}
