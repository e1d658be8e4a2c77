//! Places a graph's nodes in columns, so that edges run from left to right.

use std::collections::BTreeSet;

pub const NODE_WIDTH: f64 = 180.0;
pub const NODE_HEIGHT: f64 = 42.0;
const COLUMN: f64 = NODE_WIDTH + 44.0;
const GAP: f64 = 10.0;
/// Unconnected parts stand side by side up to this width.
const SHELF: f64 = 5.0 * COLUMN;
/// Beyond this many crossings of columns in one part, edges go straight and may pass behind nodes.
const MOST_LANES: usize = 2000;

/// The left end of a node or of an edge's lane through a column, at half its height.
pub type Point = (f64, f64);

#[derive(Default)]
pub struct Layout {
    /// `None` for a node that is in none of the parts.
    pub nodes: Vec<Option<Point>>,
    /// For each edge, its lanes.
    pub lanes: Vec<Vec<Point>>,
    pub width: f64,
    pub height: f64,
}

/// The nodes that edges connect, part by part, each in rising order.
pub fn parts(count: usize, edges: &[(usize, usize)]) -> Vec<Vec<usize>> {
    let mut neighbours = vec![Vec::new(); count];
    for &(from, to) in edges {
        neighbours[from].push(to);
        neighbours[to].push(from);
    }
    let mut is_placed = vec![false; count];
    let part_of = |first: usize| {
        let (mut part, mut todo) = (Vec::new(), vec![first]);
        while let Some(node) = todo.pop() {
            if !std::mem::replace(&mut is_placed[node], true) {
                part.push(node);
                todo.extend(&neighbours[node]);
            }
        }
        part.sort_unstable();
        part
    };
    (0..count).map(part_of).filter(|part| !part.is_empty()).collect()
}

/// Lays out each part, and packs them in the order given.
pub fn arrange(count: usize, edges: &[(usize, usize)], parts: &[Vec<usize>]) -> Layout {
    let (nodes, lanes) = (vec![None; count], vec![Vec::new(); edges.len()]);
    let mut layout = Layout { nodes, lanes, ..Layout::default() };
    let (mut left, mut top) = (0.0, 0.0);
    for part in parts {
        let local = |node| part.binary_search(&node).ok();
        let own =
            edges.iter().enumerate().filter_map(|(n, it)| Some((n, (local(it.0)?, local(it.1)?))));
        let (numbers, own): (Vec<_>, Vec<_>) = own.unzip();
        let grid = Grid::new(part.len(), &own);
        let (width, height) = grid.size();
        if left > 0.0 && left + width > SHELF {
            (left, top) = (0.0, layout.height + 2.0 * GAP);
        }
        let point = |slot: usize| {
            (left + grid.slots[slot].column as f64 * COLUMN, top + grid.slots[slot].y)
        };
        part.iter().enumerate().for_each(|(slot, node)| layout.nodes[*node] = Some(point(slot)));
        for (edge, lanes) in numbers.into_iter().zip(&grid.lanes) {
            layout.lanes[edge] = lanes.iter().copied().map(point).collect();
        }
        layout.width = layout.width.max(left + width);
        layout.height = layout.height.max(top + height);
        left += width + COLUMN - NODE_WIDTH;
    }
    layout
}

/// A node, or a lane.
#[derive(Default)]
struct Slot {
    column: usize,
    height: f64,
    y: f64,
    /// The slots that it is joined to on its left, and on its right.
    sides: [Vec<usize>; 2],
}

/// One part. Its nodes are the first slots.
struct Grid {
    slots: Vec<Slot>,
    lanes: Vec<Vec<usize>>,
}

impl Grid {
    fn new(count: usize, edges: &[(usize, usize)]) -> Self {
        let columns = columns(count, edges);
        let slot =
            |column: &usize| Slot { column: *column, height: NODE_HEIGHT, ..Slot::default() };
        let mut grid = Self { slots: columns.iter().map(slot).collect(), lanes: Vec::new() };
        let crossed = |&(from, to): &(usize, usize)| columns[from] + 1..columns[to];
        let has_lanes = edges.iter().map(|edge| crossed(edge).len()).sum::<usize>() <= MOST_LANES;
        for edge in edges {
            let first = grid.slots.len();
            let lanes = crossed(edge).filter(|_| has_lanes);
            grid.slots.extend(lanes.map(|column| Slot { column, ..Slot::default() }));
            grid.join(edge.0, (first..grid.slots.len()).collect(), edge.1);
        }
        grid.spread();
        grid
    }

    fn join(&mut self, from: usize, lanes: Vec<usize>, to: usize) {
        let stops = [&[from][..], &lanes, &[to]].concat();
        for pair in stops.windows(2) {
            self.slots[pair[0]].sides[1].push(pair[1]);
            self.slots[pair[1]].sides[0].push(pair[0]);
        }
        self.lanes.push(lanes);
    }

    /// Sweeps to and fro, and draws each slot towards those that it is joined to.
    fn spread(&mut self) {
        let mut columns =
            vec![Vec::new(); self.slots.iter().map(|it| it.column + 1).max().unwrap_or(0)];
        self.slots.iter().enumerate().for_each(|(slot, it)| columns[it.column].push(slot));
        for side in [0, 1, 0, 1, 0] {
            columns.iter_mut().for_each(|column| self.stack(column, side));
            columns.reverse();
        }
        let top = self.slots.iter().map(|it| it.y - it.height / 2.0).fold(f64::MAX, f64::min);
        self.slots.iter_mut().for_each(|slot| slot.y -= top);
    }

    fn stack(&mut self, column: &mut [usize], side: usize) {
        let wish = |slot: &usize| match &self.slots[*slot].sides[side][..] {
            [] => self.slots[*slot].y,
            joined => joined.iter().map(|it| self.slots[*it].y).sum::<f64>() / joined.len() as f64,
        };
        column.sort_by(|left, right| wish(left).total_cmp(&wish(right)));
        let wishes: Vec<_> = column.iter().map(wish).collect();
        let (mut floor, mut pushed) = (f64::MIN, 0.0);
        for (slot, wish) in column.iter().zip(wishes) {
            let slot = &mut self.slots[*slot];
            slot.y = wish.max(floor + slot.height / 2.0);
            (floor, pushed) = (slot.y + slot.height / 2.0 + GAP, pushed + slot.y - wish);
        }
        column.iter().for_each(|slot| self.slots[*slot].y -= pushed / column.len() as f64);
    }

    fn size(&self) -> (f64, f64) {
        let corner = |it: &Slot| (it.column as f64 * COLUMN + NODE_WIDTH, it.y + it.height / 2.0);
        self.slots
            .iter()
            .map(corner)
            .fold((0.0, 0.0), |most, it| (it.0.max(most.0), it.1.max(most.1)))
    }
}

/// Each node's column. Minions that run the same states in different orders make cycles, which
/// are broken at their lowest node.
fn columns(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let (mut after, mut waiting) = (vec![Vec::new(); count], vec![0_usize; count]);
    for &(from, to) in edges {
        after[from].push(to);
        waiting[to] += 1;
    }
    let sources: Vec<_> = (0..count).filter(|node| waiting[*node] == 0).collect();
    let (mut columns, mut free) = (vec![0; count], sources.clone());
    let mut unplaced: BTreeSet<_> = (0..count).collect();
    while let Some(node) = free.pop().or_else(|| unplaced.first().copied()) {
        unplaced.remove(&node);
        for &next in after[node].iter().filter(|next| unplaced.contains(next)) {
            columns[next] = columns[next].max(columns[node] + 1);
            waiting[next] -= 1;
            free.extend((waiting[next] == 0).then_some(next));
        }
    }
    for source in sources {
        let nearest = after[source].iter().map(|next| columns[*next]).min();
        columns[source] = nearest.map_or(0, |column| column - 1);
    }
    columns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_run_to_the_right_and_no_nodes_overlap_even_in_a_cycle() {
        let edges = [(0, 1), (0, 2), (1, 3), (2, 3), (0, 3), (4, 3), (5, 6), (6, 5), (6, 6)];
        let parts = parts(8, &edges);
        assert_eq!(parts, [vec![0, 1, 2, 3, 4], vec![5, 6], vec![7]]);
        let layout = arrange(8, &edges, &parts);
        let at: Vec<_> = layout.nodes.iter().flatten().collect();
        assert!(edges[..7].iter().all(|&(from, to)| at[from].0 < at[to].0));
        assert_eq!(layout.lanes.iter().map(Vec::len).collect::<Vec<_>>()[..6], [0, 0, 0, 0, 1, 0]);
        for (place, a) in at.iter().enumerate() {
            let is_apart =
                |b: &&Point| (a.0 - b.0).abs() >= NODE_WIDTH || (a.1 - b.1).abs() >= NODE_HEIGHT;
            assert!(at[..place].iter().all(is_apart));
            assert!(a.0 + NODE_WIDTH <= layout.width && a.1 < layout.height && a.1 > 0.0);
        }
    }
}
