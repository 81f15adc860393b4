//! Parsers for the flags that name a severity or a confidence.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use mcp_assay::report::{Confidence, Severity};
use serde::de::DeserializeOwned;

pub fn severities() -> impl TypedValueParser<Value = Severity> {
    levels(&["info", "low", "medium", "high", "critical"])
}

pub fn confidences() -> impl TypedValueParser<Value = Confidence> {
    levels(&["heuristic", "likely", "proven"])
}

fn levels<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names)
        .try_map(|name| serde_json::from_value::<T>(name.to_lowercase().into()))
}
