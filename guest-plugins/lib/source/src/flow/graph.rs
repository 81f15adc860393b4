//! Joins what the walks noted, from each handler through the functions that it calls.

use std::collections::{BTreeMap, VecDeque, btree_map::Entry};

use super::{
    Flow, Sink,
    value::{Key, Table, Trace, Value},
};
use crate::Place;

/// The origin of whatever is read from a request's `arguments`.
pub const ARGUMENTS: u32 = 0;
/// A name that more functions than this share says nothing about which one is called.
const MAX_NAMESAKES: usize = 4;
/// Bounds the search in code where everything calls everything.
const MAX_STEPS: usize = 500_000;
const MAX_ENDS: usize = 50_000;
const MAX_WAYS: usize = 64;

/// How the code names a tool.
#[derive(Clone, Debug)]
pub enum Label {
    Literal(String),
    Constant(Key),
}

/// An index into the graph's labels.
pub type Tool = Option<u32>;

#[derive(Clone, Copy)]
pub enum Slot {
    Position(usize),
    Named(Key),
    All,
}

pub struct Function {
    pub file: usize,
    /// Each with its name; one that cannot hold text has no origin.
    pub parameters: Vec<(Key, Option<u32>)>,
}

/// A value that is handed to a function.
struct Edge {
    trace: Trace,
    callee: Key,
    slot: Slot,
    file: usize,
    tool: Tool,
}

struct End {
    sink: Sink,
    place: Place,
    value: Value,
    tool: Tool,
}

/// How input gets to an origin: the origin, the tool, and whether it was checked and spliced.
type Arrival = (u32, Tool, bool, bool);

#[derive(Default)]
pub struct Graph {
    last_origin: u32,
    handlers: Vec<(u32, Tool)>,
    labels: Vec<Label>,
    pub constants: Table<String>,
    functions: Table<Vec<Function>>,
    edges: Vec<Edge>,
    ends: Vec<End>,
}

impl Graph {
    pub fn origin(&mut self) -> u32 {
        self.last_origin += 1;
        self.last_origin
    }

    /// An origin that is the input of `tool`.
    pub fn input(&mut self, tool: Tool) -> u32 {
        let origin = self.origin();
        self.handlers.push((origin, tool));
        origin
    }

    pub fn tool(&mut self, label: Label) -> Tool {
        self.labels.push(label);
        Some(self.labels.len() as u32 - 1)
    }

    pub fn define(&mut self, name: Key, function: Function) {
        self.functions.entry(name).or_default().push(function);
    }

    pub fn pass(&mut self, value: Value, callee: Key, slot: Slot, file: usize, tool: Tool) {
        self.edges.extend(value.traces().iter().map(|&trace| Edge {
            trace,
            callee,
            slot,
            file,
            tool,
        }));
    }

    pub fn end(&mut self, sink: Sink, place: Place, value: Value, tool: Tool) {
        if self.ends.len() < MAX_ENDS {
            self.ends.push(End { sink, place, value, tool });
        }
    }

    /// Also says whether a bound on the work cut the search short.
    pub fn flows(mut self) -> (Vec<Flow>, bool) {
        self.edges.sort_unstable_by_key(|edge| edge.trace.origin);
        let (arrivals, steps) = self.arrivals();
        let mut flows = Vec::new();
        for End { sink, place, value, tool: branch } in &self.ends {
            let mut ways = Vec::new();
            for trace in value.traces() {
                let here = arrivals.range(
                    (trace.origin, None, false, false)..(trace.origin + 1, None, false, false),
                );
                ways.extend(here.take(MAX_WAYS).map(|((_, tool, checked, spliced), calls)| {
                    (
                        tool.or(*branch),
                        *checked || trace.checked,
                        *spliced || trace.spliced,
                        Some(*calls),
                    )
                }));
            }
            if ways.is_empty() {
                ways.extend(
                    value
                        .traces()
                        .iter()
                        .map(|trace| (*branch, trace.checked, trace.spliced, None)),
                );
                ways.extend(value.environment.then_some((*branch, false, false, None)));
            }
            ways.sort_unstable();
            ways.dedup_by_key(|(tool, checked, spliced, _)| (*tool, *checked, *spliced));
            ways.truncate(MAX_ENDS.saturating_sub(flows.len()).max(1));
            flows.extend(ways.into_iter().map(|(tool, checked, spliced, distance)| Flow {
                sink: *sink,
                place: place.clone(),
                tool: self.name_of(tool),
                distance,
                checked,
                spliced,
            }));
        }
        let is_cut = steps == MAX_STEPS || self.ends.len().max(flows.len()) >= MAX_ENDS;
        (flows, is_cut)
    }

    /// Each with the fewest calls that it takes; and how many steps the search took.
    fn arrivals(&self) -> (BTreeMap<Arrival, u32>, usize) {
        let starts = self.handlers.iter().chain([&(ARGUMENTS, None)]);
        let mut pending: VecDeque<(Arrival, u32)> =
            starts.map(|&(origin, tool)| ((origin, tool, false, false), 0)).collect();
        let (mut seen, mut steps) = (BTreeMap::new(), 0);
        while let Some((arrival @ (origin, tool, checked, spliced), calls)) = pending.pop_front() {
            let Entry::Vacant(entry) = seen.entry(arrival) else { continue };
            entry.insert(calls);
            let first = self.edges.partition_point(|edge| edge.trace.origin < origin);
            let edges = self.edges[first..].iter().take_while(|edge| edge.trace.origin == origin);
            for edge @ Edge { trace, .. } in edges.take(MAX_STEPS - steps) {
                steps += 1;
                let arrive = |next| {
                    (next, tool.or(edge.tool), checked || trace.checked, spliced || trace.spliced)
                };
                pending
                    .extend(self.targets(edge).into_iter().map(|next| (arrive(next), calls + 1)));
            }
        }
        (seen, steps)
    }

    /// The parameters that an edge may lead to. A function in the same file hides the others.
    fn targets(&self, edge: &Edge) -> Vec<u32> {
        let all = self.functions.get(&edge.callee).map_or(&[][..], Vec::as_slice);
        let local = &all[all.partition_point(|function| function.file < edge.file)..];
        let local = &local[..local.partition_point(|function| function.file == edge.file)];
        let candidates = if local.is_empty() { all } else { local };
        let fits = |position: usize, name: Key| match edge.slot {
            Slot::Position(wanted) => position == wanted,
            Slot::Named(wanted) => name == wanted,
            Slot::All => true,
        };
        let functions = candidates.iter().take_while(|_| candidates.len() <= MAX_NAMESAKES);
        let parameters = functions.flat_map(|function| function.parameters.iter().enumerate());
        parameters
            .filter(|(position, (name, _))| fits(*position, *name))
            .filter_map(|(_, (_, origin))| *origin)
            .collect()
    }

    fn name_of(&self, tool: Tool) -> Option<String> {
        match &self.labels[tool? as usize] {
            Label::Literal(name) => Some(name.clone()),
            Label::Constant(name) => self.constants.get(name).cloned(),
        }
    }
}
