//! Audits of many servers, and the site that publishes them.

mod disclosure;
mod index;
pub mod list;
mod run;
mod shard;
mod site;
mod store;
mod version_line;

pub use self::{
    index::{IndexOptions, Published, publish},
    list::Defaults,
    run::{Fleet, Outcome, Status},
    shard::Shard,
    store::Store,
};

pub fn fuzz(text: &str, parse: list::LineParser) {
    let _ = disclosure::Disclosed::parse(text, "input".as_ref());
    list::fuzz(text, parse);
}
