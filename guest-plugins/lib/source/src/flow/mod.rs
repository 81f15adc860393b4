//! Follows a tool's input to the calls where it can do harm.
//!
//! Each file is walked once. The walk notes which parameters reach which calls, and the graph joins
//! those notes across files by the names of functions.

mod calls;
mod evaluate;
mod functions;
mod graph;
mod value;
mod walk;

pub use graph::Graph;
pub use walk::walk;

use crate::Place;

const NEAR: u32 = 2;

/// Where a value ends up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sink {
    Shell,
    Evaluator,
    Path,
    /// The arguments of a program that starts without a shell.
    Arguments,
    Query,
    Url,
    /// What ends up there is a fetched page, and the sink is a reply.
    RawPage,
    /// What ends up there is the environment, and the sink is an error.
    Environment,
}

#[derive(Debug)]
pub struct Flow {
    pub sink: Sink,
    pub place: Place,
    /// The tool whose input it is, if the code says.
    pub tool: Option<String>,
    /// How many calls lie between a handler and here; `None` if it comes from some other parameter.
    pub distance: Option<u32>,
    /// Whether something on the way looks like a check.
    pub checked: bool,
    /// Whether it became part of a longer string on the way.
    pub spliced: bool,
}

impl Flow {
    /// Whether it is worth telling even if no probe confirms it.
    pub fn is_suspect(&self) -> bool {
        match self.sink {
            Sink::Environment => true,
            _ if self.checked => false,
            // A tool that takes a whole command runs commands on purpose.
            Sink::Shell => self.spliced,
            Sink::Evaluator => self.distance.is_some(),
            // Deep inside a program, most paths and addresses are its own.
            Sink::Path | Sink::RawPage => self.distance.is_some_and(|calls| calls <= NEAR),
            Sink::Arguments | Sink::Query | Sink::Url => false,
        }
    }
}
