//! Joins the minions' graphs, and finds the cycles that none of them can see alone.
//!
//! The nodes are questions, not states: a thousand minions that wait for one database make one node.
//! A question leads to another if, on some minion that it names, its ID is held up by that one.

use std::collections::HashMap;

use crate::Wait;

pub struct Edge<'a> {
    pub to: usize,
    pub minion: &'a str,
    /// The ID that is held up there, and what holds it.
    pub id: &'a str,
    pub wait: &'a Wait,
}

#[derive(Default)]
pub struct Node<'a> {
    pub edges: Vec<Edge<'a>>,
    /// A minion that it names has not yet told its plan.
    pub is_open: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Joint {
    /// It leads to a run that is not known yet.
    Open,
    Sound,
    /// It is on this cycle, or leads to it.
    Cyclic(String),
}

pub fn join(nodes: &[Node<'_>]) -> Vec<Joint> {
    let mut sources = vec![Vec::new(); nodes.len()];
    for (from, node) in nodes.iter().enumerate() {
        node.edges.iter().for_each(|edge| sources[edge.to].push(from));
    }
    let mut joints = vec![None; nodes.len()];
    mark_open(nodes, &sources, &mut joints);
    mark_sound(nodes, &sources, &mut joints);
    (0..nodes.len()).for_each(|start| mark_cyclic(nodes, start, &mut joints));
    joints.into_iter().map(|joint| joint.unwrap_or(Joint::Open)).collect()
}

fn mark_open(nodes: &[Node<'_>], sources: &[Vec<usize>], joints: &mut [Option<Joint>]) {
    let mut reached: Vec<_> = (0..nodes.len()).filter(|&node| nodes[node].is_open).collect();
    while let Some(node) = reached.pop() {
        if joints[node].replace(Joint::Open).is_none() {
            reached.extend(&sources[node]);
        }
    }
}

fn mark_sound(nodes: &[Node<'_>], sources: &[Vec<usize>], joints: &mut [Option<Joint>]) {
    let mut left: Vec<_> = nodes.iter().map(|node| node.edges.len()).collect();
    let mut free: Vec<_> = (0..nodes.len()).filter(|&node| left[node] == 0).collect();
    while let Some(node) = free.pop() {
        joints[node].get_or_insert(Joint::Sound);
        for &source in &sources[node] {
            left[source] -= 1;
            free.extend((left[source] == 0).then_some(source));
        }
    }
}

/// Every node that is left leads to another such, so a walk ends on itself or on an earlier one.
fn mark_cyclic(nodes: &[Node<'_>], start: usize, joints: &mut [Option<Joint>]) {
    let (mut steps, mut path, mut node) = (HashMap::new(), Vec::new(), start);
    while joints[node].is_none() && !steps.contains_key(&node) {
        let is_stuck = |edge: &&Edge<'_>| joints[edge.to] != Some(Joint::Sound);
        let Some(edge) = nodes[node].edges.iter().find(is_stuck) else { return };
        steps.insert(node, path.len());
        path.push(edge);
        node = edge.to;
    }
    let joint = match steps.get(&node) {
        Some(&first) => Some(Joint::Cyclic(describe(&mut path[first..]))),
        None => joints[node].clone(),
    };
    steps.into_keys().for_each(|node| joints[node].clone_from(&joint));
}

fn describe(cycle: &mut [&Edge<'_>]) -> String {
    // Every minion prints the same path, whichever asked first.
    let first = (0..cycle.len()).min_by_key(|&step| (cycle[step].minion, cycle[step].id));
    cycle.rotate_left(first.unwrap_or_default());
    let step = |Edge { minion, id, wait, .. }: &&Edge<'_>| match wait.by == *id {
        true => format!("{minion}:{id} -({})-> ", wait.keyword),
        false => {
            format!("{minion}:{id} -(runs after)-> {minion}:{} -({})-> ", wait.by, wait.keyword)
        }
    };
    format!("{}{}:{}", cycle.iter().map(step).collect::<String>(), cycle[0].minion, cycle[0].id)
}
