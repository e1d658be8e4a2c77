//! Salt's run order: among the states whose requisites have run, the lowest `order` goes next.

use std::cell::OnceCell;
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
struct Ready<'a> {
    /// Its own order, or that of a dependent that is wanted earlier.
    urgency: f64,
    order: f64,
    label: Label<'a>,
    node: NodeId,
}

impl Eq for Ready<'_> {}

// Orders are never NaN.
impl Ord for Ready<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

/// What decides between states of one order. Those are rare, so it is written out only for them.
struct Label<'a>(&'a Chunk, OnceCell<Box<[String; 2]>>);

impl Label<'_> {
    fn texts(&self) -> &[String; 2] {
        let Self(chunk, texts) = self;
        let label = || format!("{}{}{}", chunk.module, chunk.name(), chunk.function);
        texts.get_or_init(|| Box::new([label(), chunk.tag()]))
    }
}

impl PartialEq for Label<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.texts() == other.texts()
    }
}

impl PartialOrd for Label<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.texts().partial_cmp(other.texts())
    }
}

/// A chunk's `order`: as it is written, and once its node is ready, as a final number.
struct Order {
    value: Option<Value>,
    name_order: Option<usize>,
    is_rewritten: bool,
}

/// Sorts the nodes, leaving out those in or behind a cycle, and gives each chunk a number for its
/// `order`.
pub fn sort(chunks: &mut [Chunk], nodes: &[Node]) -> Vec<NodeId> {
    let written = |chunk: &mut Chunk| Order {
        value: chunk.low.get("order").cloned(),
        name_order: chunk.name_order.take(),
        is_rewritten: false,
    };
    let mut orders: Vec<_> = chunks.iter_mut().map(written).collect();
    let sorted = place_all(chunks, nodes, &mut orders);
    for (chunk, order) in chunks.iter_mut().zip(orders).filter(|(_, order)| order.is_rewritten) {
        chunk.low.insert("order", order.value);
    }
    sorted
}

fn place_all(chunks: &[Chunk], nodes: &[Node], orders: &mut [Order]) -> Vec<NodeId> {
    let default = default_order(orders);
    let mut ready = |node: NodeId| {
        let chunk = nodes[node].chunk;
        let order = orders[chunk].settle(default);
        let urgency = order.min(urgency_of_dependents(nodes, node, orders, default));
        Reverse(Ready { urgency, order, label: Label(&chunks[chunk], OnceCell::new()), node })
    };
    let mut unplaced_needs: Vec<_> = nodes.iter().map(|node| node.needs.len()).collect();
    let free = (0..nodes.len()).filter(|&node| unplaced_needs[node] == 0);
    let mut heap: BinaryHeap<_> = free.map(&mut ready).collect();
    let mut sorted = Vec::with_capacity(nodes.len());
    while let Some(Reverse(Ready { node, .. })) = heap.pop() {
        sorted.push(node);
        for (dependent, kinds) in nodes[node].dependents.iter() {
            unplaced_needs[dependent] -= kinds.len();
            if unplaced_needs[dependent] == 0 {
                heap.push(ready(dependent));
            }
        }
    }
    sorted
}

/// The order of a state that has none: after all that have one.
fn default_order(orders: &[Order]) -> i128 {
    let orders = orders.iter().filter_map(|order| order.value.as_ref()?.as_int());
    orders.fold(
        1,
        |default, order| if order >= default { order.saturating_add(100) } else { default },
    )
}

fn urgency_of_dependents(nodes: &[Node], node: NodeId, orders: &[Order], default: i128) -> f64 {
    let (mut urgency, mut strongest) = (f64::INFINITY, None::<Requisite>);
    for (dependent, kinds) in nodes[node].dependents.iter() {
        let kind = kinds.iter().max().copied();
        if kind >= strongest {
            strongest = kind;
            let written = orders[nodes[dependent].chunk].value.as_ref();
            urgency = urgency.min(written.map_or(f64::INFINITY, |it| float(&number(it, default))));
        }
    }
    urgency
}

impl Order {
    fn settle(&mut self, default: i128) -> f64 {
        let mut order = number(self.value.as_ref().unwrap_or(&Value::Null), default);
        if let Some(position) = self.name_order.take() {
            order = Value::Float(float(&order) + position as f64 / NAMES_PER_ORDER);
        }
        let end = default.saturating_add(LAST);
        order = match order {
            Value::Int(order) if order < 0 => Value::Int(order + end),
            Value::Float(order) if order < 0.0 => Value::Float(order + end as f64),
            order => order,
        };
        self.is_rewritten |= !self.value.as_ref().is_some_and(|it| it.is_copy_of(&order));
        float(self.value.insert(order))
    }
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
