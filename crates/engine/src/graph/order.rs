//! Salt's run order: among the states whose requisites have run, the lowest `order` goes next.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use value::Value;

use super::{Node, NodeId};
use crate::{Chunk, Requisite};

/// How far beyond all other states `order: last` is. Negative orders count back from there.
const LAST: i128 = 1_000_000;
/// The step between the entries of one `names` list is one in this many.
const NAMES_PER_ORDER: f64 = 10_000.0;

/// A node whose requisites are all placed. Fields compare in this order.
#[derive(PartialEq, PartialOrd)]
struct Ready {
    /// Its own order, or that of a dependent that is wanted earlier.
    urgency: f64,
    order: f64,
    label: String,
    tag: String,
    node: NodeId,
}

impl Eq for Ready {}

#[expect(clippy::derive_ord_xor_partial_ord, reason = "orders are never NaN")]
impl Ord for Ready {
    fn cmp(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

/// Sorts the nodes, leaving out those in or behind a cycle, and gives each chunk a number for its
/// `order`.
pub fn sort(chunks: &mut [Chunk], nodes: &[Node]) -> Vec<NodeId> {
    let default = default_order(chunks);
    let mut ready = |node| Reverse(rank(chunks, nodes, node, default));
    let mut unplaced_needs: Vec<_> = nodes.iter().map(|node| node.needs.len()).collect();
    let free = (0..nodes.len()).filter(|&node| unplaced_needs[node] == 0);
    let mut heap: BinaryHeap<_> = free.map(&mut ready).collect();
    let mut sorted = Vec::with_capacity(nodes.len());
    while let Some(Reverse(Ready { node, .. })) = heap.pop() {
        sorted.push(node);
        for (&dependent, kinds) in &nodes[node].dependents {
            unplaced_needs[dependent] -= kinds.len();
            if unplaced_needs[dependent] == 0 {
                heap.push(ready(dependent));
            }
        }
    }
    sorted
}

/// The order of a state that has none: after all that have one.
fn default_order(chunks: &[Chunk]) -> i128 {
    let orders = chunks.iter().filter_map(|chunk| chunk.low.get("order")?.as_int());
    orders.fold(
        1,
        |default, order| if order >= default { order.saturating_add(100) } else { default },
    )
}

fn rank(chunks: &mut [Chunk], nodes: &[Node], node: NodeId, default: i128) -> Ready {
    let order = settle(&mut chunks[nodes[node].chunk], default);
    let (mut urgency, mut strongest) = (order, None::<Requisite>);
    for (&dependent, kinds) in &nodes[node].dependents {
        let kind = kinds.iter().max().copied();
        if kind >= strongest {
            strongest = kind;
            let written = chunks[nodes[dependent].chunk].low.get("order");
            urgency = urgency.min(written.map_or(f64::INFINITY, |it| float(&number(it, default))));
        }
    }
    let chunk = &chunks[nodes[node].chunk];
    let label = format!("{}{}{}", chunk.module, chunk.name(), chunk.function);
    Ready { urgency, order, label, tag: chunk.tag(), node }
}

/// Replaces a chunk's `order` with its final number.
fn settle(chunk: &mut Chunk, default: i128) -> f64 {
    let mut order = number(chunk.low.get("order").unwrap_or(&Value::Null), default);
    if let Some(position) = chunk.name_order.take() {
        order = Value::Float(float(&order) + position as f64 / NAMES_PER_ORDER);
    }
    let end = default.saturating_add(LAST);
    order = match order {
        Value::Int(order) if order < 0 => Value::Int(order + end),
        Value::Float(order) if order < 0.0 => Value::Float(order + end as f64),
        order => order,
    };
    let settled = float(&order);
    chunk.low.insert("order", order);
    settled
}

fn number(order: &Value, default: i128) -> Value {
    match order {
        Value::Int(_) | Value::Bool(_) => order.clone(),
        Value::Float(number) if !number.is_nan() => order.clone(),
        _ if order == "first" => Value::Int(0),
        _ if order == "last" => Value::Int(default.saturating_add(LAST)),
        _ => Value::Int(default),
    }
}

fn float(order: &Value) -> f64 {
    order.as_float().unwrap_or_else(|| order.is_truthy().into())
}
