//! The requisite graph, coloured by result. A state is one node however many minions ran it.

use std::collections::{HashMap, HashSet};
use std::fmt::{Result, Write};

use indexmap::{IndexMap, IndexSet};

use super::details::Anchors;
use super::html::{Tally, Text, clipped, counted};
use super::layout::{self, Layout, NODE_HEIGHT, NODE_WIDTH, Point};
use super::{Item, Key, Place, Report, Run};
use crate::some_of;

/// More nodes than this with no requisite at all are listed, not drawn.
const MOST_LOOSE_NODES: usize = 10;
const MARGIN: f64 = 4.0;

#[derive(Default)]
pub struct Graph<'a> {
    nodes: Vec<Node<'a>>,
    /// Between two nodes, the keywords, and whether the requisite is a `remote` one.
    edges: IndexMap<(usize, usize, bool), IndexSet<&'a str>>,
}

struct Node<'a> {
    item: &'a Item,
    minions: Vec<&'a str>,
    tally: Tally,
    is_critical: bool,
    anchor: Option<usize>,
}

impl<'a> Graph<'a> {
    pub fn of_steps(report: &'a Report, critical: &HashSet<Place>, anchors: &Anchors<'_>) -> Self {
        let step_of = |place: &Place| match *place {
            Place::Step(step) => Some(step),
            Place::State { run, .. } => report.runs[run].step,
        };
        let critical: HashSet<_> = critical.iter().filter_map(step_of).collect();
        let mut graph = Self::default();
        for (step, item) in report.steps.iter().enumerate() {
            let (tally, anchor) =
                ([item.status].into_iter().collect(), Some(anchors.of_step(step)));
            let is_critical = critical.contains(&step);
            graph.nodes.push(Node { item, minions: Vec::new(), tally, is_critical, anchor });
            item.needs.iter().for_each(|(need, keyword)| graph.link(*need, step, keyword, false));
        }
        graph
    }

    /// The states of one step, or of a state job.
    pub fn of_states(
        report: &'a Report,
        step: Option<usize>,
        critical: &HashSet<Place>,
        anchors: &Anchors<'a>,
    ) -> Self {
        let runs = || report.runs.iter().enumerate().filter(move |(_, run)| run.step == step);
        let (mut graph, mut numbers) = (Self::default(), HashMap::<Key<'a>, usize>::new());
        for (number, run) in runs() {
            for (state, item) in run.states.iter().enumerate().filter(|it| !it.1.is_stand_in) {
                let key = run.key(item);
                let node =
                    *numbers.entry(key).or_insert_with(|| graph.add(item, anchors.of_state(key)));
                let node = &mut graph.nodes[node];
                node.tally.add(item.status);
                node.is_critical |= critical.contains(&Place::State { run: number, state });
                node.minions
                    .extend(Some(&*run.minion).filter(|it| node.minions.last() != Some(it)));
            }
        }
        let mut remotes = HashSet::new();
        runs().for_each(|(_, run)| graph.link_run(run, &numbers, &mut remotes));
        graph
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    fn add(&mut self, item: &'a Item, anchor: Option<usize>) -> usize {
        let (minions, tally, is_critical) = Default::default();
        self.nodes.push(Node { item, minions, tally, is_critical, anchor });
        self.nodes.len() - 1
    }

    fn link(&mut self, need: usize, dependent: usize, keyword: &'a str, is_remote: bool) {
        if need != dependent {
            self.edges.entry((need, dependent, is_remote)).or_default().insert(keyword);
        }
    }

    /// `remotes` holds those that another minion has had drawn already.
    fn link_run(
        &mut self,
        run: &'a Run,
        numbers: &HashMap<Key<'a>, usize>,
        remotes: &mut HashSet<(usize, &'a str, &'a str)>,
    ) {
        let number = |item| numbers.get(&run.key(item)).copied();
        for (item, own) in run.states.iter().filter_map(|item| Some((item, number(item)?))) {
            for (need, keyword) in &item.needs {
                number(&run.states[*need])
                    .into_iter()
                    .for_each(|it| self.link(it, own, keyword, false));
            }
            for remote in
                item.remotes.iter().filter(|it| remotes.insert((own, &it.keyword, &it.id)))
            {
                let is_meant = |node: &Node<'_>| {
                    let has = |minion: &String| node.minions.contains(&minion.as_str());
                    node.item.id == remote.id
                        && remote.minions.as_ref().is_none_or(|it| it.iter().any(has))
                };
                let needs: Vec<_> =
                    (0..self.nodes.len()).filter(|it| is_meant(&self.nodes[*it])).collect();
                needs.into_iter().for_each(|need| self.link(need, own, &remote.keyword, true));
            }
        }
    }

    /// The parts with the worst results come first.
    pub fn write(&self, out: &mut String) -> Result {
        let ends: Vec<_> = self.edges.keys().map(|edge| (edge.0, edge.1)).collect();
        let mut parts = layout::parts(self.nodes.len(), &ends);
        let worst = |part: &[usize]| part.iter().map(|node| self.nodes[*node].tally.worst()).max();
        parts.sort_by_key(|part| (part.len() == 1, std::cmp::Reverse(worst(part))));
        let joined = parts.partition_point(|part| part.len() > 1);
        let drawn = if parts.len() - joined > MOST_LOOSE_NODES { joined } else { parts.len() };
        write!(out, "<div class=\"graph\">")?;
        if drawn > 0 {
            self.draw(out, &layout::arrange(self.nodes.len(), &ends, &parts[..drawn]))?;
        }
        write!(out, "<div class=\"loose\">")?;
        parts[drawn..].iter().flatten().try_for_each(|node| self.nodes[*node].write_chip(out))?;
        write!(out, "</div></div>")
    }

    fn draw(&self, out: &mut String, layout: &Layout) -> Result {
        let (width, height) = (layout.width + 2.0 * MARGIN, layout.height + 2.0 * MARGIN);
        write!(
            out,
            "<svg width=\"{width:.0}\" height=\"{height:.0}\"><g transform=\"translate({MARGIN} {MARGIN})\">"
        )?;
        for ((&(need, dependent, is_remote), keywords), lanes) in
            self.edges.iter().zip(&layout.lanes)
        {
            let (Some(from), Some(to)) = (layout.nodes[need], layout.nodes[dependent]) else {
                continue;
            };
            let keywords = Vec::from_iter(keywords.iter().copied()).join(", ");
            let class = match is_remote {
                true => "remote",
                false if keywords.starts_with("onfail") => "onfail",
                false => "",
            };
            let (need, dependent) = (&self.nodes[need].item.id, &self.nodes[dependent].item.id);
            let title = Text(format!("{dependent}: {keywords} {need}"));
            write!(
                out,
                "<path class=\"edge {class}\" d=\"{}\"><title>{title}</title></path>",
                route(from, lanes, to)
            )?;
        }
        for (node, at) in self.nodes.iter().zip(&layout.nodes) {
            at.map_or(Ok(()), |at| node.draw(out, at))?;
        }
        write!(out, "</g></svg>")
    }
}

/// A curve from the right of one node, through the lanes, to an arrowhead on the left of another.
fn route(from: Point, lanes: &[Point], to: Point) -> String {
    let mut at = (from.0 + NODE_WIDTH, from.1);
    let mut path = format!("M{:.0} {:.0}", at.0, at.1);
    for (place, &(x, y)) in lanes.iter().chain([&(to.0 - 6.0, to.1)]).enumerate() {
        let bend = ((x - at.0) / 2.0).clamp(18.0, 80.0);
        path += &format!("C{:.0} {:.0} {:.0} {y:.0} {x:.0} {y:.0}", at.0 + bend, at.1, x - bend);
        at = (x + NODE_WIDTH, y);
        path += &if place < lanes.len() { format!("H{:.0}", at.0) } else { "h5".into() };
    }
    path + "m-5 -4l5 4l-5 4"
}

impl Node<'_> {
    fn draw(&self, out: &mut String, (x, y): Point) -> Result {
        let (status, top) = (self.tally.worst(), y - NODE_HEIGHT / 2.0);
        let place = match &self.minions[..] {
            [] => self.item.subject.clone(),
            [only] => (*only).to_owned(),
            several => counted(several.len(), "minion"),
        };
        let below = if place.is_empty() { place } else { format!(" · {place}") };
        write!(
            out,
            "<a{} class=\"node {}{}\" transform=\"translate({x:.0} {top:.0})\"><title>{}</title>\
             <rect width=\"{NODE_WIDTH}\" height=\"{NODE_HEIGHT}\" rx=\"7\"/>\
             <text class=\"sign\" x=\"14\" y=\"18\">{}</text><text x=\"25\" y=\"18\">{}</text>\
             <text class=\"below\" x=\"25\" y=\"32\">{}</text>",
            self.href(),
            status.class(),
            if self.is_critical { " critical" } else { "" },
            Text(self.title()),
            status.sign(),
            Text(clipped(&self.item.id, 21)),
            Text(clipped(&(self.item.function.clone() + &below), 27)),
        )?;
        self.draw_shares(out)?;
        write!(out, "</a>")
    }

    /// A strip that shows how the results are divided, where they differ.
    fn draw_shares(&self, out: &mut String) -> Result {
        let mut x = 8.0;
        for (status, count) in self.tally.counts().filter(|it| it.1 < self.tally.total()) {
            let width = (NODE_WIDTH - 16.0) * count as f64 / self.tally.total() as f64;
            let class = status.class();
            write!(
                out,
                "<path class=\"share {class}\" d=\"M{x:.1} {}h{width:.1}\"/>",
                NODE_HEIGHT - 4.5
            )?;
            x += width;
        }
        Ok(())
    }

    fn write_chip(&self, out: &mut String) -> Result {
        let (status, title) = (self.tally.worst(), Text(self.title()));
        let (class, sign, id) = (status.class(), status.sign(), Text(clipped(&self.item.id, 40)));
        write!(out, "<a{} class=\"badge {class}\" title=\"{title}\">{sign} {id}</a>", self.href())
    }

    fn href(&self) -> String {
        self.anchor.map(|anchor| format!(" href=\"#r{anchor}\"")).unwrap_or_default()
    }

    fn title(&self) -> String {
        let Item { id, function, subject, .. } = self.item;
        let (id, subject, minions) =
            (clipped(id, 200), clipped(subject, 200), some_of(&self.minions, 6));
        format!("{id}\n{function} {subject}\n{}\n{minions}", self.tally.in_words())
    }
}
