//! Every test that runs the real binary. They are one program, so that it is linked once.

mod approvals;
mod containment;
mod evasion;
mod fleet;
mod hostile;
mod http;
mod installed;
mod launch;
mod model;
mod plugins;
mod registry;
mod reports;
mod run;
mod scan;
mod secrets;
mod support;
mod surroundings;
mod verdicts;
mod wasi;
